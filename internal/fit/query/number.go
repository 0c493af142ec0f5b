package query

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Beyond these, exact arithmetic on a number would take without bound.
const (
	maxDigits   = 400
	maxExponent = 400
)

// A number is a JSON number, or a string that holds one.
type number struct {
	text  string
	float float64
}

// parseNumber also takes digits in a string, as APIs send 64-bit integers and money.
func parseNumber(value []byte) (number, bool) {
	if value[0] == '"' {
		value = rawjson.Unquote(value)
	}
	if len(value) == 0 || len(value) > maxDigits || slices.ContainsFunc(value, isNotOfNumber) {
		return number{}, false
	}
	if at := slices.IndexFunc(value, isExponentMark); at >= 0 {
		exponent, err := strconv.Atoi(string(value[at+1:]))
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return number{}, false
		}
	}
	n := number{text: string(value)}
	var err error
	n.float, err = strconv.ParseFloat(n.text, 64)
	return n, err == nil
}

func isExponentMark(c byte) bool { return c == 'e' || c == 'E' }

func isNotOfNumber(c byte) bool {
	return (c < '0' || c > '9') && c != '+' && c != '-' && c != '.' && !isExponentMark(c)
}

func (n number) exact() *big.Rat {
	exact, _ := new(big.Rat).SetString(n.text) // parseNumber has checked it
	return exact
}

func (n number) compare(other number) int {
	if n.float != other.float || n.text == other.text {
		return cmp.Compare(n.float, other.float)
	}
	return n.exact().Cmp(other.exact())
}

// A sum adds numbers exactly. Its zero value is ready.
type sum struct {
	// Fractions are slow, so most numbers are added as integers, without their point.
	byDecimals map[int]*big.Int
	others     big.Rat
}

func (s *sum) add(n number) {
	whole, decimals, _ := strings.Cut(n.text, ".")
	digits, err := strconv.ParseInt(whole+decimals, 10, 64)
	if err != nil { // it is long, or has an exponent
		s.others.Add(&s.others, n.exact())
		return
	}
	if s.byDecimals == nil {
		s.byDecimals = map[int]*big.Int{}
	}
	part := s.byDecimals[len(decimals)]
	if part == nil {
		part = new(big.Int)
		s.byDecimals[len(decimals)] = part
	}
	part.Add(part, big.NewInt(digits))
}

// String writes the sum with all its digits.
func (s *sum) String() string {
	total := new(big.Rat).Set(&s.others)
	for decimals, part := range s.byDecimals {
		scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)
		total.Add(total, new(big.Rat).SetFrac(part, scale))
	}
	digits, _ := total.FloatPrec()
	return total.FloatString(digits)
}
