package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/rows"
)

func allRows(tb testing.TB, options rows.Options) []rows.Row {
	tb.Helper()
	all, err := rows.Parse(rows.Operators, options)
	if err != nil {
		tb.Fatal(err)
	}
	return all
}

// family returns the name that an overload shares with its other overloads and its in-place forms.
func family(overload string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(overload, "aten::"), ".")
	return strings.TrimRight(name, "_")
}

func TestEveryOperatorFamilyHasARow(t *testing.T) {
	timed := map[string]bool{}
	for _, row := range allRows(t, rows.Options{}) {
		timed[family(row.Op)] = true
	}
	for _, op := range aten.Operators() {
		if strings.HasPrefix(op.Name(), "aten::") && !timed[family(op.Name())] {
			t.Errorf("%s has no line in internal/rows/operators.txt", op)
		}
	}
}

func TestEveryRecordedOverloadHasARow(t *testing.T) {
	table, err := os.ReadFile("../../shared/conformance/ops.tsv")
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the conformance set is not beside the repository")
	} else if err != nil {
		t.Fatal(err)
	}
	all := allRows(t, rows.Options{})
	for line := range strings.Lines(string(table)) {
		name, ok := strings.CutPrefix(strings.Split(line, "\t")[1], "aten::")
		if ok && !slices.ContainsFunc(all, func(row rows.Row) bool { return row.Op == name }) {
			t.Errorf("%s has no line in internal/rows/operators.txt", name)
		}
	}
}

// The device "meta" checks shapes and dtypes at any size, and computes nothing.
func TestRowsAreValidAtEverySize(t *testing.T) {
	for _, options := range []rows.Options{{}, {Seed: 1}, {Seed: 2, GPU: true}} {
		for _, row := range allRows(t, options) {
			c, err := newCall(&row, "meta")
			if err == nil {
				_, err = c.once()
				c.scope.Close()
			}
			if errors.Is(err, aten.ErrShape) || errors.Is(err, aten.ErrDType) || errors.Is(err, aten.ErrIndex) {
				t.Errorf("%s with %+v: %v", row.Name(), options, err)
			}
		}
		if testing.Short() {
			break
		}
	}
}

func run(args ...string) (string, error) {
	var out bytes.Buffer
	command := newCommand()
	command.SetArgs(args)
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.Execute()
	return out.String(), err
}

func TestTinyRowsRunAndLeaveNothingBehind(t *testing.T) {
	pool, err := aten.Pool("cpu")
	if err != nil {
		t.Fatal(err)
	}
	before := pool.Stats().Live
	out, err := run("ops", "--alone", "--size", "tiny", "--budget", "20us")
	if err != nil || strings.Contains(out, "Not implemented") {
		t.Fatalf("%v\n%s", err, out)
	}
	if after := pool.Stats().Live; after != before {
		t.Errorf("%d bytes are live, and %d were before", after, before)
	}
}

func TestCommands(t *testing.T) {
	for _, test := range []struct {
		args  []string
		want  string
		fails bool
	}{
		{
			[]string{"ops", "^first/add.Tensor/", "--list", "--size=cache", "--dtype=int64"},
			"cache/int64/contiguous\n", false,
		},
		{[]string{"ops", "--alone", "--markdown", "--row", "mm (x[8,4], x[4,2]) = 64 | only=cache"}, "| 8×4 |", false},
		{[]string{"ops", "--alone", "--row", "no_such (x[4]) | only=tiny"}, "Not implemented: no_such", false},
		{[]string{"ops", "--alone", "--row", "mm (x[8,4], x[3,2]) | only=tiny"}, "FAILED: aten::mm", true},
		{[]string{"ops", "--alone", "--row", "neg (x[4], 1, 2) | only=tiny"}, "do not fit", true},
		{[]string{"ops", "no such row"}, "no row matches", true},
		{[]string{"ops", "--python", "no-such-python"}, "--alone", true},
		{[]string{"models", "--alone", t.TempDir()}, "model.pt2", true},
	} {
		if out, err := run(test.args...); !strings.Contains(out, test.want) || (err != nil) != test.fails {
			t.Errorf("%q: got %v, and want %q in\n%s", test.args, err, test.want, out)
		}
	}
}

// BenchmarkOperators runs the rows on the device in $BENCH_DEVICE, or on the CPU.
func BenchmarkOperators(b *testing.B) {
	flags := commonFlags{device: cmp.Or(os.Getenv("BENCH_DEVICE"), "cpu")}
	for _, row := range allRows(b, rows.Options{GPU: flags.onGPU()}) {
		b.Run(row.Name(), func(b *testing.B) {
			c, err := newCall(&row, flags.device)
			if err != nil {
				b.Fatal(err)
			}
			defer c.scope.Close()
			results, err := c.once()
			if err != nil {
				b.Fatal(err)
			}
			if row.Class != rows.Tiny {
				b.SetBytes(int64(traffic(&row, results)))
			}
			c.release(results)
			timeLoop(b, c.loop)
		})
	}
}

func BenchmarkDispatch(b *testing.B) {
	for _, c := range smallCalls {
		b.Run(c.name, func(b *testing.B) { timeLoop(b, c.run) })
	}
}

// timeLoop hands b.N to a loop, which waits for the device once at its end.
func timeLoop(b *testing.B, loop func(calls int) error) {
	b.ReportAllocs()
	b.ResetTimer()
	if err := loop(b.N); err != nil {
		b.Fatal(err)
	}
}
