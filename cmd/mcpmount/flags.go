package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// A command is a flag set with its help.
type command struct {
	*flag.FlagSet
	about, notes string
}

func newCommand(name, about, notes string) command {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return command{flags, about, notes}
}

// repeatable ends the usage of a flag that may be given more than once.
const repeatable = " (repeatable)"

// list adds a flag that may be repeated.
func (c command) list(values *[]string, name, usage string) {
	c.Func(name, usage+repeatable, func(value string) error {
		*values = append(*values, value)
		return nil
	})
}

// once is the value of a flag that takes one. Package flag would keep the last,
// and drop a first --config without a word.
type once struct {
	flag.Value
	given bool
}

var errTwice = errors.New("the flag is given twice, and takes one value")

func takesOneValue(f *flag.Flag) bool {
	value, _ := flag.UnquoteUsage(f)
	return value != "" && !strings.HasSuffix(f.Usage, repeatable)
}

func (o *once) Set(value string) error {
	if o.given {
		return errTwice
	}
	o.given = true
	return o.Value.Set(value)
}

// parse returns the arguments that are no flags, wherever they stand. There may be most of them.
func (c command) parse(args []string, most int, out io.Writer) (rest []string, _ error) {
	c.addScoped(args)
	c.VisitAll(func(f *flag.Flag) {
		if _, noted := f.Value.(*notedFlag); !noted && takesOneValue(f) {
			f.Value = &once{Value: f.Value}
		}
	})
	for {
		err := c.Parse(args)
		switch {
		case errors.Is(err, flag.ErrHelp):
			c.help(out)
			return nil, err
		case err != nil:
			return nil, usageError{err}
		case c.NArg() == 0:
			return rest, nil
		case most == 0 && !c.has("spec") && isFile(c.Arg(0)):
			return nil, misuse("unexpected argument %q; a document goes after --spec", c.Arg(0))
		case len(rest) == most:
			return nil, misuse("unexpected argument %q", c.Arg(0))
		}
		rest = append(rest, c.Arg(0))
		args = c.Args()[1:]
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

func (c command) help(out io.Writer) {
	fmt.Fprintf(out, "%s\n\nFlags:\n", c.about)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	c.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "0" && f.DefValue != "0s" {
			usage += " (default " + f.DefValue + ")"
		}
		fmt.Fprintf(table, "  --%s %s\t%s\n", f.Name, value, usage)
	})
	_ = table.Flush()
	fmt.Fprint(out, c.notes)
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// expand replaces ${NAME} from the environment, so that secrets stay off the command line.
func expand(text string) (expanded string, err error) {
	expanded = variable.ReplaceAllStringFunc(text, func(match string) string {
		value := os.Getenv(match[2 : len(match)-1])
		if value == "" {
			err = fmt.Errorf("the environment variable in %s is not set", match)
		}
		return value
	})
	return expanded, err
}

// printable keeps text from a document or an API from steering the terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// first returns the first of these flags that was given, or "".
func (c command) first(names ...string) string {
	if i := slices.IndexFunc(names, c.has); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// flagNames rewords the library's errors, which name its options.
var flagNames = strings.NewReplacer(
	"mcpmount: Options.AllowedHosts", "--allow-host", "mcpmount: Options.AllowedOrigins", "--allow-origin",
	"mcpmount: StateOptions.Keys", "MCPMOUNT_STATE_KEYS", "middleware: BudgetOptions.MaxBytes", "--max-result-bytes",
	"middleware: RateLimit", "--rate-limit", "middleware: ConcurrencyLimit", "--concurrency",
)

// has reports whether the flag was given.
func (c command) has(name string) (given bool) {
	c.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}
