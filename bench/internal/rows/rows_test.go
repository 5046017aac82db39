package rows

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
)

func parse(t *testing.T, list string, options Options) []Row {
	t.Helper()
	rows, err := Parse(list, options)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range parse(t, Operators, Options{}) {
		if seen[row.Name()] {
			t.Errorf("%s comes twice", row.Name())
		}
		seen[row.Name()] = true
	}
}

func TestLayouts(t *testing.T) {
	want := map[Layout]string{
		Contiguous: "[3 5] [5 1] 0, [3 5]",
		Odd:        "[3 5] [5 1] 0, [3 5]",
		Transposed: "[3 5] [1 3] 0, [3 5]",
		Sliced:     "[3 5] [8 1] 1, [3 5]",
		Stepped:    "[3 5] [10 2] 0, [3 5]",
		Broadcast:  "[3 5] [5 1] 0, [5]",
		Column:     "[3 5] [5 1] 0, [3 1]",
	}
	rows := parse(t, "add (x[3,5], x[3,5]) | only=cache", Options{Cross: true})
	if len(rows) != 4*len(want) {
		t.Errorf("%d rows, want four dtypes in each of %d layouts", len(rows), len(want))
	}
	for _, row := range rows {
		a, b := row.Operands()[0], row.Operands()[1]
		if got := fmt.Sprint(a.Sizes, " ", a.Strides, " ", a.Offset, ", ", b.Sizes); got != want[row.Layout] {
			t.Errorf("%s: got %s, want %s", row.Name(), got, want[row.Layout])
		}
	}
}

func TestSeedRedrawsSizes(t *testing.T) {
	sizes := func(seed uint64, i int) []int {
		return parse(t, "neg (x[R,C]) | only=large odd", Options{Seed: seed})[i].Operands()[0].Sizes
	}
	if got := sizes(0, 0); !slices.Equal(got, []int{2048, 2048}) {
		t.Errorf("without a seed, sizes are %v", got)
	}
	if a, b := sizes(1, 0), sizes(2, 0); slices.Equal(a, b) || !slices.Equal(a, sizes(1, 0)) {
		t.Errorf("seeds 1 and 2 give %v and %v, and then 1 gives %v", a, b, sizes(1, 0))
	}
	if got := sizes(1, 1); got[0]%2 == 0 || got[1]%2 == 0 {
		t.Errorf("odd sizes are %v", got)
	}
}

func TestMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"neg":                            "no arguments",
		"neg (x[4]":                      "in place of",
		"neg (y[4])":                     `unknown name "y"`,
		"neg (x[0])":                     "positive",
		"neg (perm[])":                   "needs a dimension",
		"neg (x[4]^)":                    "only a matrix",
		"neg (x[4]) = Z":                 "in place of a size",
		"neg (x[4]) | sideways":          "unknown flag",
		"neg (x[4294967296,4294967296])": "invalid shape",
	} {
		if _, err := Parse(line, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestStorageRepeatsTheBlock(t *testing.T) {
	pool, err := aten.Pool("cpu")
	if err != nil {
		t.Fatal(err)
	}
	x, err := parse(t, "neg (perm[3,7])", Options{})[0].Operands()[0].Make(pool)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Release()
	values, err := aten.ToSlice[int64](x)
	if err != nil || x.DType() != tensor.Int64 {
		t.Fatal(x.DType(), err)
	}
	first := values[:7]
	isPermutation := slices.Equal(slices.Sorted(slices.Values(first)), []int64{0, 1, 2, 3, 4, 5, 6})
	if !isPermutation || slices.IsSorted(first) || !slices.Equal(values, slices.Repeat(first, 3)) {
		t.Errorf("got %v, want a shuffled row three times", values)
	}
}
