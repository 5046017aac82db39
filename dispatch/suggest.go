package dispatch

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxSuggestions = 8
	maxNameLen     = 128 // longer names get no suggestions
)

// unknown returns the error for a name that is not in the table.
func unknown(name string) error {
	near := suggest(name)
	if len(near) == 0 {
		return fmt.Errorf("%w %.128q", ErrUnknownOperator, name)
	}
	return fmt.Errorf("%w %q; did you mean %s?", ErrUnknownOperator, name, strings.Join(near, ", "))
}

// suggest returns the overloads of the operators whose names are nearest to name, namespaces aside.
func suggest(name string) []string {
	if len(name) > maxNameLen {
		return nil
	}
	name = strings.Replace(strings.TrimPrefix(name, "torch.ops."), "aten.", "aten::", 1)
	want := baseName(name)
	best := 1 + len(want)/4
	var near []string
	for _, op := range Operators() {
		d := distance(want, baseName(op.name))
		if d < best {
			best, near = d, near[:0]
		}
		if d == best {
			near = append(near, op.name)
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return distance(name, a) - distance(name, b) })
	return near[:min(len(near), maxSuggestions)]
}

func baseName(name string) string {
	if _, rest, ok := strings.Cut(name, "::"); ok {
		name = rest
	}
	name, _, _ = strings.Cut(name, ".")
	return strings.ToLower(name)
}

// distance counts the insertions, deletions, changes and swaps of bytes that turn a into b.
func distance(a, b string) int {
	var before, last []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(before[j-2], last[j], row[j-1])
			default:
				row[j] = 1 + min(last[j-1], last[j], row[j-1])
			}
		}
		before, last = last, row
	}
	return last[len(b)]
}
