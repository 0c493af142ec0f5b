package query

import (
	"bytes"
	"cmp"
	"math/big"
	"strconv"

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
	if len(value) == 0 || len(value) > maxDigits || len(bytes.Trim(value, "0123456789+-.eE")) > 0 || bytes.ContainsAny(value, "xX_") {
		return number{}, false
	}
	if at := bytes.IndexAny(value, "eE"); at >= 0 {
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

// decimal writes a sum of decimal numbers with all its digits.
func decimal(sum *big.Rat) string {
	digits, _ := sum.FloatPrec()
	return sum.FloatString(digits)
}
