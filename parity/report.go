package parity

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/aten/aten/internal/wholefile"
	"github.com/aten/aten/replay"
)

// A Report is what a run found.
type Report struct {
	Device  string    `json:"device"`
	Seed    uint64    `json:"seed"`
	Waivers []Waiver  `json:"waivers,omitzero"`
	Results []*Result `json:"results"`
}

// A Result is what a run found for one overload.
type Result struct {
	Op string `json:"op"`
	replay.Tally
	// Accepted counts the calls that the CPU accepts, and Fallbacks those of them for which the device needed the CPU.
	Accepted  int `json:"accepted"`
	Fallbacks int `json:"fallbacks"`
	// Worst is the difference from the CPU that used the most of its allowance, and Allowed is that allowance.
	Worst   float64 `json:"worst"`
	Allowed float64 `json:"allowed"`
	// Excused counts the elements that were too ill-conditioned to hold to the tolerance.
	Excused int `json:"excused"`
	// Waived counts the calls that needed each waiver, by its position in the options.
	Waived   map[int]int `json:"waived,omitempty"`
	Failures []Failure   `json:"failures,omitzero"` // the first few
	Note     string      `json:"note,omitzero"`     // why it was not checked
	Timing   *Timing     `json:"timing,omitzero"`
}

// A Failure is a call on which the device differs from the CPU.
type Failure struct {
	ID     string       `json:"id"`
	Call   string       `json:"call"` // as [replay.Case.String] puts it
	Reason string       `json:"reason"`
	File   string       `json:"file,omitzero"` // where Case was written
	Case   *replay.Case `json:"-"`
}

// String returns the failure on one line, unless its reason has several.
func (f Failure) String() string {
	text := fmt.Sprintf("%s: %s: %s", f.ID, f.Call, f.Reason)
	if f.File != "" {
		text += " (in " + f.File + ")"
	}
	return text
}

// aborted returns the result of an operator whose check was cut short at c.
func aborted(op string, c *replay.Case, reason string) *Result {
	f := Failure{ID: c.ID, Call: c.String(), Reason: reason}
	if c.Out != nil || c.Error != "" {
		f.Case = c
	}
	return &Result{Op: op, Tally: replay.Tally{Failed: 1}, Failures: []Failure{f}}
}

// CaseFile returns the path of the file in dir that gets the failing cases of an operator.
func CaseFile(dir, op string) string {
	return filepath.Join(dir, strings.ReplaceAll(op, "::", ".")+".jsonl")
}

// Save writes the cases of r's failures to their [CaseFile], whole or not at all. With an empty dir it does nothing.
func (r *Result) Save(dir string) error {
	if dir == "" {
		return nil
	}
	path := CaseFile(dir, r.Op)
	var lines bytes.Buffer
	for i, f := range r.Failures {
		if f.Case != nil {
			if err := replay.Write(&lines, f.Case); err != nil {
				return err
			}
			r.Failures[i].File = path
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return wholefile.Write(path, func(w io.Writer) error {
		_, err := lines.WriteTo(w)
		return err
	})
}

// Support says how the device serves the operator: "native", "fallback", "partial"
// if only some calls need the fallback, "failing", "waived" or "untested".
func (r *Result) Support() string {
	switch {
	case r.Failed > 0:
		return "failing"
	case r.Note != "":
		return "untested"
	case len(r.Waived) > 0:
		return "waived"
	case r.Fallbacks == 0:
		return "native"
	case r.Fallbacks < r.Accepted:
		return "partial"
	}
	return "fallback"
}

// Tally adds up the results.
func (r *Report) Tally() (total replay.Tally) {
	for _, result := range r.Results {
		total.Passed += result.Passed
		total.Failed += result.Failed
		total.Skipped += result.Skipped
	}
	return total
}

// WriteTable writes a row for each operator: its support, its counts, its worst error and its timing, if it has one.
func (r *Report) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	header := "OPERATOR\tSUPPORT\tPASSED\tFAILED\tFALLBACKS\tWORST ERROR"
	var rows strings.Builder
	timed := ""
	for _, result := range r.Results {
		worst := "0"
		if result.Worst > 0 {
			worst = fmt.Sprintf("%.2g of %.2g", result.Worst, result.Allowed)
		}
		fmt.Fprintf(&rows, "%s\t%s\t%d\t%d\t%d\t%s",
			result.Op, result.Support(), result.Passed, result.Failed, result.Fallbacks, worst)
		if t := result.Timing; t != nil {
			fmt.Fprintf(&rows, "\t%v\t%v\t%s", t.Device, t.CPU, strings.TrimPrefix(t.Call, result.Op))
			timed = "\tDEVICE\tCPU\tTIMED CALL"
		}
		rows.WriteByte('\n')
	}
	fmt.Fprint(table, header, timed, "\n", rows.String())
	return table.Flush()
}

// Summary returns lines on what was not checked, on every waiver, and on the support of all operators.
func (r *Report) Summary() (lines []string) {
	support, excused, notes := map[string]int{}, 0, map[string][]string{}
	for _, result := range r.Results {
		support[result.Support()]++
		excused += result.Excused
		notes[result.Note] = append(notes[result.Note], result.Op)
	}
	for _, result := range r.Results {
		if ops := notes[result.Note]; result.Note != "" && ops[0] == result.Op {
			if len(ops) > 5 {
				ops = append(ops[:5], fmt.Sprint("and ", len(ops)-5, " more"))
			}
			lines = append(lines, fmt.Sprintf("SKIP %s: %s", strings.Join(ops, ", "), result.Note))
		}
	}
	for i, w := range r.Waivers {
		needed, effect := 0, "expected to fail"
		for _, result := range r.Results {
			needed += result.Waived[i]
		}
		if w.Tolerance != nil {
			effect = fmt.Sprintf("rtol %g, atol %g", w.Tolerance.Relative, w.Tolerance.Absolute)
		}
		lines = append(lines, fmt.Sprintf("WAIVER %s, %s: %s: %s (calls that needed it: %d)",
			w.Ops, cmp.Or(w.DType, "any dtype"), effect, w.Reason, needed))
	}
	var counts []string
	for _, name := range []string{"native", "partial", "fallback", "waived", "failing", "untested"} {
		if support[name] > 0 {
			counts = append(counts, fmt.Sprint(support[name], " ", name))
		}
	}
	return append(lines, fmt.Sprintf("%s, seed %d: %s; %d ill-conditioned elements excused",
		r.Device, r.Seed, strings.Join(counts, ", "), excused))
}
