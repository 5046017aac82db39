package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/rows"
)

// An operatorTable prints outcomes as they come, and then their summary.
type operatorTable struct {
	out            *report
	groups, totals tallies
	seen, failed   int
	missing        []string
}

func newOperatorTable(out *report) *operatorTable {
	out.table(column{"row", -62}, column{"sizes", -17}, column{"aten", 8}, column{"peer", 8}, column{"ratio", 7},
		column{"limit", 5}, column{"first", 8}, column{"", 0})
	return &operatorTable{out: out}
}

func (t *operatorTable) add(o outcome) {
	t.seen++
	var sizes, share, note string
	if operands := o.Operands(); len(operands) > 0 {
		sizes = strings.ReplaceAll(strings.Trim(fmt.Sprint(operands[0].Sizes), "[]"), " ", "×")
	}
	if o.share > 0 {
		share = fmt.Sprintf("%.0f%%", 100*o.share)
	}
	switch {
	case errors.Is(o.err, aten.ErrUnknownOperator):
		t.missing = append(t.missing, o.Op)
		return
	case o.refusal != nil && o.err != nil && errors.Is(o.err, aten.ErrDType):
		return // neither side takes the dtype
	case o.err != nil:
		t.failed++
		note = "FAILED: " + firstLine(o.err)
	case o.refusal != nil:
		note = "unchecked: " + firstLine(o.refusal)
	case o.tf32 > 0:
		note = "with TF32, the peer takes " + formatTime(o.tf32)
	}
	t.out.line(o.Name(), sizes, formatTime(o.ours), formatTime(o.theirs), formatRatio(o.theirs, o.ours), share,
		formatDuration(o.first), strings.TrimSpace(note+" "+o.kernels))

	if o.err == nil && o.theirs > 0 {
		size := "cache and large"
		if o.Class == rows.Tiny {
			size = "tiny"
		}
		ratio := float64(o.theirs / o.ours)
		t.groups.add(o.Group+", "+size, o.Name(), ratio)
		if o.Group != smallGroup && o.Op != chainName {
			t.totals.add("all operators, "+size, o.Name(), ratio)
			// On some processors PyTorch is very slow in 16 bits, which would flatter us.
			if o.DType == aten.Float32 && o.Class != rows.Tiny {
				t.totals.add("float32 alone, "+size, o.Name(), ratio)
			}
		}
	}
}

// finish prints the summary, and returns an error if any row failed.
func (t *operatorTable) finish(limits []string, selected int) error {
	t.out.summary(&t.groups, &t.totals)
	if len(limits) > 0 {
		t.out.printf("\nLimits: %s.\n", strings.Join(limits, "; "))
	}
	if t.missing != nil {
		slices.Sort(t.missing)
		t.out.printf("\nNot implemented: %s.\n", strings.Join(slices.Compact(t.missing), ", "))
	}
	if t.seen < selected {
		t.out.printf("\nTime ran out before the last %d rows.\n", selected-t.seen)
	}
	if t.failed > 0 {
		return fmt.Errorf("%d of %d rows failed", t.failed, t.seen)
	}
	return nil
}
