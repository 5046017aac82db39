package ops

import (
	"slices"
	"strings"

	"github.com/aten/aten/tensor"
)

// A subscript is a letter of an equation or, if negative, a dimension under its ellipsis, counted from the end.
type subscript int

// parseTerm returns the letters of one term of an equation,
// and how many come before its ellipsis, or -1 if it has none.
func parseTerm(term string) (letters []subscript, ellipsis int) {
	ellipsis = -1
	for i := 0; i < len(term); i++ {
		switch c := term[i]; {
		case c == ' ':
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
			letters = append(letters, subscript(c))
		case ellipsis < 0 && strings.HasPrefix(term[i:], "..."):
			ellipsis, i = len(letters), i+2
		default:
			failf("equation", errArgument, "the term %q is not letters with at most one ellipsis", term)
		}
	}
	return letters, ellipsis
}

// withEllipsis returns letters with the subscripts of n dimensions at a position.
func withEllipsis(letters []subscript, at, n int) []subscript {
	for i := range n {
		letters = slices.Insert(letters, at+i, subscript(i-n))
	}
	return letters
}

// parseEquation returns the subscripts of each tensor's dimensions, and all of them
// in order: first those of the result, which has the given rank, and then those that are summed.
func parseEquation(equation string, tensors []*Tensor) (terms [][]subscript, order []subscript, rank int) {
	left, right, explicit := strings.Cut(equation, "->")
	if n := strings.Count(left, ",") + 1; n != len(tensors) {
		failf("equation", errArgument, "it has %d terms, and there are %d tensors", n, len(tensors))
	}
	var uses ['z' + 1]int
	widest := 0 // ellipsis
	for term := range strings.SplitSeq(left, ",") {
		t := tensors[len(terms)]
		letters, ellipsis := parseTerm(term)
		rest := t.Dim() - len(letters)
		if rest < 0 || rest > 0 && ellipsis < 0 {
			failf("equation", errShape, "the term %q does not fit sizes %v", term, t.Sizes())
		}
		for _, letter := range letters {
			uses[letter]++
		}
		terms, widest = append(terms, withEllipsis(letters, ellipsis, rest)), max(widest, rest)
	}

	order, ellipsis := parseTerm(right)
	if !explicit {
		ellipsis = 0
		for letter, n := range uses {
			if n == 1 {
				order = append(order, subscript(letter))
			}
		}
	}
	for _, letter := range order {
		if uses[letter] == 0 {
			failf("equation", errArgument, "the result's %q is repeated, or is in no term", rune(letter))
		}
		uses[letter] = 0
	}
	if rank = len(order) + widest; ellipsis < 0 {
		rank, ellipsis = len(order), len(order)
	}
	order = withEllipsis(order, ellipsis, widest)
	for letter, n := range uses {
		if n > 0 {
			order = append(order, subscript(letter))
		}
	}
	if len(order) > tensor.MaxRank {
		failf("equation", errShape, "it has %d dimensions, and the limit is %d", len(order), tensor.MaxRank)
	}
	return terms, order, rank
}
