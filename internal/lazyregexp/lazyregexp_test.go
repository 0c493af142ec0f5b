package lazyregexp

import (
	"fmt"
	"testing"
)

func Example() {
	digits := New(`\d+`)
	fmt.Println(digits.FindString("job 42"))
	// Output: 42
}

func TestCompilesOnceAtFirstUse(t *testing.T) {
	digits := New(`\d+`)
	if digits.compiled != nil {
		t.Fatal("New compiled the expression")
	}
	digits.MatchString("1")
	first := digits.compiled
	digits.MatchString("2")
	if first == nil || digits.compiled != first {
		t.Errorf("two uses had the compiled expressions %p and %p; want the same one", first, digits.compiled)
	}
}
