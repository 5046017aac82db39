package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
	"github.com/aten/aten/parity"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// parityFlags are the flags of aten parity that are not fields of parity.Options as they are.
type parityFlags struct {
	dtypes, samples []string
	waivers         string
	journal         string
}

func parityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "parity --device D [PATTERN...]",
		Short: "Check a device against the CPU on drawn calls of every operator",
		Long: `Parity draws calls of every operator, or of those that match a PATTERN such as add, 'conv*' or
aten::sum.dim_IntList, and compares the device with the CPU. It prints each operator's support and worst
error, every waiver, each failure, and last the totals. It exits with 1 if any call failed.

A failure is shrunk and written to a file for 'aten replay'. A call that crashes or hangs is named,
and the run goes on in a new process.

A file of waivers is a JSON list. Without a tolerance, the calls are expected to fail and count as skipped:

  [{"ops": "pow*", "dtype": "float64", "reason": "no float64 logarithm yet"},
   {"ops": "mm", "tolerance": {"rtol": 1e-3, "atol": 1e-3}, "reason": "multiplies in TF32"}]`,
		Example: `  aten parity --device vulkan
  aten parity --device vulkan --rounds 500 --seed 7 --dtype float32 'conv*'
  aten parity --device vulkan --waivers known.json --time`,
		ValidArgsFunction: completeOperator,
	}
	var o parity.Options
	var f parityFlags
	device, noFallback, asJSON := deviceFlag(cmd), noFallbackFlag(cmd), jsonFlag(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&o.Seed, "seed", 0, "the `number` that the calls are drawn from")
	flags.IntVar(&o.Rounds, "rounds", parity.DefaultRounds, "the effort: sets of arguments to draw for each overload")
	flags.StringSliceVar(&o.Skip, "skip", nil, "leave out the operators that match these `patterns`")
	flags.StringSliceVar(&f.dtypes, "dtype", nil, "draw only these `dtypes`, besides masks and indices")
	flags.StringSliceVar(&f.samples, "samples", nil, "also make the calls in these case `files`")
	flags.StringVar(&f.waivers, "waivers", "", "a `file` of expected failures and tolerances, with reasons")
	flags.BoolVar(&o.Time, "time", false, "time a large call of each operator, beside the CPU")
	flags.StringVar(&o.Dir, "out", "parity-failures", "the `folder` for failing cases")
	flags.DurationVar(&o.Timeout, "timeout", parity.DefaultTimeout, "how long one call may take")
	flags.IntVar(&o.Workers, "workers", 0, "how many operators to check at once (default: one for each processor)")
	flags.StringVar(&f.journal, journalFlag, "", "")
	flags.Lookup(journalFlag).Hidden = true

	cmd.RunE = func(cmd *cobra.Command, patterns []string) (err error) {
		o.Only, o.NoFallback = patterns, *noFallback
		if err := f.apply(&o); err != nil {
			return err
		}
		if !flags.Changed("device") && f.journal == "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "aten: with no --device, the CPU is compared with itself")
		}
		var report *parity.Report
		switch ctx := cmd.Context(); {
		case f.journal != "":
			return runJournaled(ctx, *device, o, f.journal, cmd.ErrOrStderr())
		case ctx.Value(ownProcess{}) != nil:
			report, err = supervise(ctx, *device, o, cmd.ErrOrStderr())
		default:
			report, err = parity.Run(ctx, *device, o)
		}
		if err != nil {
			return err
		}
		return printReport(cmd.OutOrStdout(), report, *asJSON)
	}
	return cmd
}

func (f *parityFlags) apply(o *parity.Options) error {
	for _, name := range f.dtypes {
		dtype, err := tensor.ParseDType(name)
		if err != nil {
			return err
		}
		o.DTypes = append(o.DTypes, dtype)
	}
	for _, file := range f.samples {
		for c, err := range replay.ReadFile(file) {
			if err != nil {
				return err
			}
			if _, err := aten.Lookup(c.Op); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			o.Samples = append(o.Samples, c)
		}
	}
	if f.waivers != "" {
		text, err := os.ReadFile(f.waivers)
		if err != nil {
			return err
		}
		if o.Waivers, err = parseWaivers(string(text)); err != nil {
			return fmt.Errorf("%s: %w", f.waivers, err)
		}
	}
	names, err := o.Select()
	if err != nil || o.Dir == "" {
		return err
	}
	var outputs []string
	for _, name := range names {
		outputs = append(outputs, parity.CaseFile(o.Dir, name))
	}
	if err := checkNotInputs(outputs, f.samples); err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	return nil
}

func parseWaivers(text string) ([]parity.Waiver, error) {
	// Unlike a Decoder, this says where the text is malformed, and refuses any that follows the list.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), syntax)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	var waivers []parity.Waiver
	err := decoder.Decode(&waivers)
	return waivers, err
}

func printReport(out io.Writer, report *parity.Report, asJSON bool) error {
	tally := report.Tally()
	if asJSON {
		return cmp.Or(printJSON(out, struct {
			*parity.Report
			replay.Tally
		}{report, tally}), verdict(tally))
	}
	if err := report.WriteTable(out); err != nil {
		return err
	}
	for _, result := range report.Results {
		for _, f := range result.Failures {
			fmt.Fprintln(out, "FAIL", escape(f.String()))
		}
	}
	for _, line := range report.Summary() {
		fmt.Fprintln(out, escape(line))
	}
	return conclude(out, tally)
}
