package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/measure"
	"github.com/aten/aten/bench/internal/peer"
	"github.com/aten/aten/bench/internal/rows"
	"github.com/spf13/cobra"
)

// operatorFlags select rows.
type operatorFlags struct {
	rows.Options
	lines, classes, dtypes, layouts []string
	list                            bool
}

func operatorsCommand(common *commonFlags) *cobra.Command {
	var flags operatorFlags
	command := &cobra.Command{
		Use:   "ops [PATTERN]",
		Short: "Time operators beside PyTorch",
		Long: "Time operators beside PyTorch. PATTERN is a regular expression that picks rows by their names,\n" +
			"which read GROUP/OVERLOAD/SIZE/DTYPE/LAYOUT.",
		Example: "  bench ops '^first/' --size large\n" +
			"  bench ops /softmax --dtype bfloat16 --cross\n" +
			"  bench ops --row 'linear (x[128,768], w[3072,768]) = 128*768*3072 | only=large halves'",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			pattern, err := regexp.Compile(strings.Join(args, ""))
			if err != nil {
				return err
			}
			return runOperators(newReport(command.OutOrStdout(), common.markdown), common, &flags, pattern)
		},
	}
	f := command.Flags()
	f.StringSliceVar(&flags.classes, "size", nil, "tiny, cache, large (default all; on a GPU, tiny and large)")
	f.StringSliceVar(&flags.dtypes, "dtype", nil, "only rows of these dtypes")
	f.StringSliceVar(&flags.layouts, "layout", nil, fmt.Sprint("only rows of these layouts: ", rows.Layouts))
	f.StringArrayVar(&flags.lines, "row", nil, "a line in the notation of operators.txt, to run in place of that list")
	f.Uint64Var(&flags.Seed, "seed", 0, "redraw the sizes, unless 0")
	f.BoolVar(&flags.Cross, "cross", false, "try every dtype in every layout")
	f.BoolVar(&flags.list, "list", false, "print the rows' names and run nothing")
	return command
}

func (f *operatorFlags) selected(pattern *regexp.Regexp) ([]rows.Row, error) {
	list := rows.Operators
	if f.lines != nil {
		list = strings.Join(f.lines, "\n")
	}
	all, err := rows.Parse(list, f.Options)
	return slices.DeleteFunc(all, func(r rows.Row) bool { return !f.selects(&r, pattern) }), err
}

func (f *operatorFlags) selects(row *rows.Row, pattern *regexp.Regexp) bool {
	among := func(choices []string, name string) bool { return choices == nil || slices.Contains(choices, name) }
	return among(f.classes, string(row.Class)) && among(f.dtypes, row.DType.String()) &&
		among(f.layouts, string(row.Layout)) && pattern.MatchString(row.Name())
}

// An operatorRun times rows on one device.
type operatorRun struct {
	*commonFlags
	peer   *peer.Peer // nil when we run alone
	limits limits
}

func runOperators(out *report, common *commonFlags, flags *operatorFlags, pattern *regexp.Regexp) (err error) {
	if flags.GPU = common.onGPU(); flags.GPU && flags.classes == nil {
		flags.classes = []string{string(rows.Tiny), string(rows.Large)}
	}
	selected, err := flags.selected(pattern)
	if err != nil {
		return err
	}
	smalls := slices.DeleteFunc(slices.Clone(smallCalls), func(c small) bool {
		return common.device != "cpu" || flags.lines != nil || !flags.selects(c.row(), pattern)
	})
	if len(selected)+len(smalls) == 0 {
		return errors.New("no row matches")
	}
	if flags.list {
		for _, row := range selected {
			out.printf("%s\n", row.Name())
		}
		return nil
	}

	run := operatorRun{commonFlags: common, limits: limits{map[int]float64{}, map[aten.DType]float64{}}}
	if run.peer, err = common.startPyTorch(out); err != nil {
		return err
	}
	if run.peer != nil {
		defer func() { err = errors.Join(err, run.peer.Close()) }()
	}
	table := newOperatorTable(out)
	for _, c := range smalls {
		table.add(run.small(c))
	}
	for i := 0; i < len(selected) && !common.expired(); i++ {
		table.add(run.row(&selected[i]))
	}
	return table.finish(run.limits.describe(), len(smalls)+len(selected))
}

// An outcome is what became of a row.
type outcome struct {
	*rows.Row
	ours, theirs measure.Seconds // theirs is 0 without a peer
	tf32         measure.Seconds // the peer at its default precision, where that is lower
	first        time.Duration   // our first call
	kernels      string
	traffic      int
	share        float64 // of the limit
	refusal      error   // why the peer has no time
	err          error
}

func (r *operatorRun) plan(class rows.Class) measure.Plan {
	plan := measure.Plan{Budget: r.budget, Rounds: 4}
	if r.onGPU() {
		plan.Queue, plan.Rounds = 50, 2
	}
	switch {
	case r.budget > 0:
	case class == rows.Tiny:
		plan.Budget = 8 * time.Millisecond
	case class == rows.Cache || r.onGPU():
		plan.Budget = 24 * time.Millisecond
	default:
		plan.Budget = 80 * time.Millisecond
	}
	return plan
}

// time sets o's times from our loop and the peer's prepared one.
func (r *operatorRun) time(o *outcome, loop func(calls int) error) error {
	timers, into := []measure.Timer{measure.Local(loop)}, []*measure.Seconds{&o.ours, &o.theirs, &o.tf32}
	if r.peer != nil && o.refusal == nil {
		timers = append(timers, r.peer.Timer("eager"))
		if r.onGPU() && o.Group == "convolutions" && o.DType == aten.Float32 && o.Class != rows.Tiny {
			timers = append(timers, r.peer.Timer("tf32"))
		}
	}
	times, err := r.plan(o.Class).InTurns(timers...)
	for i, t := range times {
		*into[i] = t.Best()
	}
	return err
}

func (c small) row() *rows.Row {
	return &rows.Row{Group: smallGroup, Op: c.name, Class: rows.Tiny, DType: aten.Float32, Layout: rows.Contiguous}
}

func (r *operatorRun) small(c small) outcome {
	o := outcome{Row: c.row()}
	if r.peer != nil {
		o.refusal = r.peer.PrepareSmall(c.name)
	}
	o.err = r.time(&o, c.run)
	return o
}

func (r *operatorRun) row(row *rows.Row) outcome {
	o := outcome{Row: row}
	if o.err = r.checkAndTime(&o); o.err == nil && row.Class != rows.Tiny {
		o.share, o.err = r.share(&o)
	}
	return o
}

func (r *operatorRun) checkAndTime(o *outcome) error {
	c, err := newCall(o.Row, r.device)
	if err != nil {
		return err
	}
	defer c.scope.Close()

	var want []measure.Sample
	var preparing sync.WaitGroup
	if r.peer != nil {
		preparing.Go(func() { want, o.refusal = r.peer.PrepareRow(o.Row) })
	}
	// A GPU's first calls mostly load and build kernels, which both sides can do at once.
	if !r.onGPU() {
		preparing.Wait()
	}
	got, err := r.firstCall(c, o)
	preparing.Wait()
	switch {
	case o.refusal != nil && !errors.Is(o.refusal, peer.ErrRefused):
		return o.refusal
	case err != nil:
		return err
	case r.peer != nil && o.refusal == nil:
		if err := compare(got, want, o.Check); err != nil {
			return fmt.Errorf("wrong result: %w", err)
		}
	}
	if err := r.time(o, c.loop); err != nil {
		return err
	}
	o.kernels, err = r.kernelsOf(c.loop)
	return err
}

func (r *operatorRun) firstCall(c *call, o *outcome) ([]measure.Sample, error) {
	if err := aten.Synchronize(r.device); err != nil {
		return nil, err
	}
	start := time.Now()
	results, err := c.once()
	if err != nil {
		return nil, err
	}
	defer c.release(results)
	o.first, o.traffic = time.Since(start), traffic(o.Row, results)
	c.chained = r.device != "cpu" && o.Class == rows.Tiny && c.canChain(results)
	return measure.Samples(results...)
}

func compare(got, want []measure.Sample, check rows.Check) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d results, want %d", len(got), len(want))
	}
	for i := range want {
		same := measure.SameValues
		switch {
		case check == rows.CheckFirst && i > 0:
			return nil
		case check == rows.CheckMoments:
			same = measure.SameMoments
		case check == rows.CheckShape:
			same = measure.SameShape
		}
		if err := same(got[i], want[i]); err != nil {
			return fmt.Errorf("result %d: %w", i, err)
		}
	}
	return nil
}
