package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// maxShown is how many values or names a message lists.
const maxShown = 40

// A Fault says where a value breaks its schema, and what it needs there.
type Fault struct {
	step  string // into the value, if the fault lies in inner
	inner *Fault

	needs string
	got   Types // with want, for a value of the wrong type
	want  Types
	among *Schema // for a value that is not in its enum
	tag   bool    // that enum has one value, or gathers such values
	depth int     // how many steps lead to the fault
	score int     // how many members fitted before it
}

func fault(format string, args ...any) *Fault { return &Fault{needs: fmt.Sprintf(format, args...)} }

func (f *Fault) under(step string) *Fault {
	return &Fault{step: step, inner: f, depth: f.depth + 1}
}

func (f *Fault) underKey(key []byte, fitted int) *Fault {
	const longest = 80
	outer := f.under("." + strings.ToValidUTF8(string(key[:min(len(key), longest)]), ""))
	outer.score = fitted
	return outer
}

// Describe words the fault for a value called name.
func (f *Fault) Describe(name string) string {
	for ; f.inner != nil; f = f.inner {
		name += f.step
	}
	switch {
	case f.want != 0:
		return fmt.Sprintf("%q must be %s, not %s", name, article(f.want), article(f.got))
	case f.among != nil:
		values := f.among.enum
		list := bytes.Join(values[:min(len(values), maxShown)], []byte(", "))
		if len(values) > maxShown {
			list = append(list, " and more"...)
		}
		return fmt.Sprintf("%q must be one of %s", name, list)
	}
	return fmt.Sprintf("%q %s", name, f.needs)
}

func article(types Types) string {
	names := types.names()
	for i, name := range names {
		if strings.ContainsAny(name[:1], "aio") {
			names[i] = "an " + name
		} else if name != "null" {
			names[i] = "a " + name
		}
	}
	return strings.Join(names, " or ")
}

// closer returns the fault of the alternative that the value more likely meant.
func closer(a, b *Fault) *Fault {
	switch {
	case a == nil:
		return b
	case a.want != 0 && b.want != 0:
		return &Fault{want: a.want | b.want, got: a.got}
	case a.among != nil && b.among != nil:
		if len(a.among.enum) > maxShown {
			return a
		}
		return &Fault{tag: a.tag && b.tag, among: &Schema{enum: slices.Concat(a.among.enum, b.among.enum[:min(len(b.among.enum), maxShown)])}}
	case a.inner != nil && b.inner != nil && a.step == b.step && a.inner.among != nil && b.inner.among != nil:
		return closer(a.inner, b.inner).under(a.step) // no value of the tag fits
	case b.rank() > a.rank():
		return b
	}
	return a
}

func (f *Fault) rank() int {
	switch {
	case f.want != 0:
		return 0
	case f.inner != nil && f.inner.tag: // another alternative's
		return 1
	}
	return 2 + f.depth + f.score
}
