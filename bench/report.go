package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/aten/aten/bench/internal/measure"
)

// A report prints tables a line at a time, as plain text or as Markdown.
type report struct {
	out      io.Writer
	markdown bool
	columns  []column
}

// A column has a width for plain text, which is negative to align it on the left.
type column struct {
	title string
	width int
}

func newReport(out io.Writer, markdown bool) *report { return &report{out: out, markdown: markdown} }

func (r *report) printf(format string, args ...any) { fmt.Fprintf(r.out, format, args...) }

// table begins a table.
func (r *report) table(columns ...column) {
	r.columns = columns
	var titles, rules []string
	for _, c := range columns {
		rule := "--:"
		if c.width <= 0 {
			rule = "---"
		}
		titles, rules = append(titles, c.title), append(rules, rule)
	}
	r.printf("\n")
	r.line(titles...)
	if r.markdown {
		r.line(rules...)
	}
}

func (r *report) line(cells ...string) {
	if r.markdown {
		r.printf("| %s |\n", strings.Join(cells, " | "))
		return
	}
	var text strings.Builder
	for i, cell := range cells {
		fmt.Fprintf(&text, "%*s  ", r.columns[i].width, cell)
	}
	r.printf("%s\n", strings.TrimRight(text.String(), " "))
}

// formatTime gives a time three digits, and leaves one of zero blank.
func formatTime(t measure.Seconds) string {
	if t == 0 {
		return ""
	}
	value, units := float64(t)*1e9, []string{"ns", "µs", "ms", "s"}
	for ; value >= 999.5 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return fmt.Sprintf("%.3g %s", value, units[0])
}

func formatDuration(d time.Duration) string { return formatTime(measure.Seconds(d.Seconds())) }

// firstLine shortens an error to fit a cell.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.200s", line)
}

// formatRatio gives the peer's time over ours, or a blank if either is missing.
func formatRatio(theirs, ours measure.Seconds) string {
	if theirs == 0 || ours == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f×", theirs/ours)
}

// A tally sums up ratios.
type tally struct {
	count, behind int
	logs          float64
	worst         float64
	worstName     string
}

func (t *tally) add(name string, ratio float64) {
	if t.count == 0 || ratio < t.worst {
		t.worst, t.worstName = ratio, name
	}
	if ratio < 1 {
		t.behind++
	}
	t.count++
	t.logs += math.Log(ratio)
}

func (t *tally) mean() float64 { return math.Exp(t.logs / float64(t.count)) }

// tallies are in the order of their first ratios.
type tallies struct {
	titles []string
	each   map[string]*tally
}

func (t *tallies) add(title, name string, ratio float64) {
	if t.each[title] == nil {
		if t.each == nil {
			t.each = map[string]*tally{}
		}
		t.titles, t.each[title] = append(t.titles, title), new(tally)
	}
	t.each[title].add(name, ratio)
}

func (r *report) summary(groups ...*tallies) {
	if groups[0].titles == nil {
		return
	}
	r.table(column{"group", -34}, column{"rows", 5}, column{"mean", 7}, column{"under 1×", 8}, column{"worst", 7},
		column{"worst row", 0})
	for _, group := range groups {
		for _, title := range group.titles {
			t := group.each[title]
			r.line(title, fmt.Sprint(t.count), fmt.Sprintf("%.2f×", t.mean()), fmt.Sprint(t.behind),
				fmt.Sprintf("%.2f×", t.worst), t.worstName)
		}
	}
}
