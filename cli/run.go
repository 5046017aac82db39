package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/wholefile"
	"github.com/aten/aten/mode"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/safetensors"
	"github.com/aten/aten/tensor"
)

// A modelRun is one use of aten run.
type modelRun struct {
	device          *string
	noFallback      *bool
	asJSON          *bool
	inputs, outputs []string
	dtype           string
	repeat, threads int
	shadow          mode.Shadow
	caseFile        string
	traceFile       string
	jobs, profile   bool

	stdout, stderr io.Writer
	model          *pt2.Model
	scope          *aten.Scope
	profiler       mode.Profiler
	report         runReport
}

// A runReport is what aten run found, as --json prints it.
type runReport struct {
	Pairs   []pairReport `json:"pairs"`
	Profile []mode.Row   `json:"profile,omitzero"`
	Agreed  int          `json:"calls_shadowed,omitzero"`
}

type pairReport struct {
	Input  string        `json:"input"`
	Output string        `json:"output"`
	Median time.Duration `json:"median_ns,omitzero"`
	Jobs   []jobReport   `json:"jobs,omitzero"`
}

func runCommand() *cobra.Command {
	var r modelRun
	cmd := &cobra.Command{
		Use:   "run MODEL.pt2 --input FILE --output FILE",
		Short: "Run an exported model on safetensors files",
		Long: `Run a model that was saved with torch.export.save.

An input file has a tensor for each of the model's inputs, under the name that 'aten inspect' shows. An output file
gets the results under the names 0, 1 and so on. Pairs of --input and --output run in order on one loaded model.`,
		Example: `  aten run model.pt2 --input in.safetensors --output out.safetensors --device vulkan
  aten run model.pt2 --input in.safetensors --output out.safetensors --repeat 20 --trace trace.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r.stdout, r.stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			r.profile = r.profile || r.traceFile != ""
			return r.run(cmd.Context(), args[0])
		},
	}
	r.device, r.noFallback, r.asJSON = deviceFlag(cmd), noFallbackFlag(cmd), jsonFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&r.inputs, "input", nil, "a safetensors `file` of inputs")
	flags.StringArrayVar(&r.outputs, "output", nil, "the safetensors `file` for the outputs")
	flags.StringVar(&r.dtype, "dtype", "float32", "load float32 weights as this `dtype`: float16 or bfloat16")
	flags.IntVar(&r.repeat, "repeat", 0, "run each input `N` times, and print the median time")
	flags.BoolVar(&r.jobs, "jobs", false, "list the fused jobs that the model runs, with the time of each")
	flags.BoolVar(&r.profile, "profile", false,
		"run call by call, and print the calls, time, bytes and fallbacks by operator")
	flags.StringVar(&r.traceFile, "trace", "", "as --profile, and write a trace that Perfetto opens to this `file`")
	flags.IntVar(&r.threads, "threads", 0, "use at most `N` of the host's threads (default: all)")
	flags.StringVar(&r.shadow.Device, "shadow", "",
		"repeat each call on this `device`, and stop at the first that differs")
	flags.StringVar(&r.caseFile, "case", "mismatch.jsonl",
		"the `file` in which --shadow saves that call, for 'aten replay'")
	return cmd
}

func (r *modelRun) run(ctx context.Context, path string) error {
	if err := r.check(path); err != nil {
		return err
	}
	dtype, err := tensor.ParseDType(r.dtype)
	if err != nil {
		return err
	}
	if r.scope, err = newScope(*r.device, *r.noFallback); err != nil {
		return err
	}
	defer r.scope.Close()
	if r.shadow.Device != "" {
		if _, err := aten.Pool(r.shadow.Device); err != nil {
			return err
		}
		r.shadow.Halt = true
		r.scope.Use(r.shadow.Mode)
	}
	config := pt2.Config{Device: *r.device, DType: dtype, Threads: r.threads, Progress: loadProgress(r.stderr)}
	if r.model, err = pt2.Load(ctx, path, config); err != nil {
		return err
	}
	defer r.model.Close()
	for i, input := range r.inputs {
		if err := r.pair(ctx, input, r.outputs[i]); err != nil {
			return r.saveMismatch(err)
		}
	}
	if err := r.shadow.Err(); err != nil {
		return err
	}
	return r.conclude()
}

// conclude writes what is about all pairs together.
func (r *modelRun) conclude() error {
	if r.traceFile != "" {
		if err := wholefile.Write(r.traceFile, r.profiler.WriteTrace); err != nil {
			return err
		}
	}
	if *r.asJSON {
		r.report.Profile, r.report.Agreed = r.profiler.Rows(), r.shadow.Compared()
		return printJSON(r.stdout, r.report)
	}
	if r.shadow.Device != "" {
		fmt.Fprintf(r.stdout, "%d calls agree with %s\n", r.shadow.Compared(), r.shadow.Device)
	}
	if r.profile {
		return r.profiler.WriteTable(r.stdout)
	}
	return nil
}

// saveMismatch writes the call that err is about as a case, if the shadow found it to differ.
func (r *modelRun) saveMismatch(err error) error {
	mismatch, ok := errors.AsType[*mode.Mismatch](err)
	if !ok {
		return err
	}
	write := func(w io.Writer) error { return replay.Write(w, mismatch.Case) }
	if failed := wholefile.Write(r.caseFile, write); failed != nil {
		return errors.Join(err, failed)
	}
	return fmt.Errorf("%w\nTo repeat it: aten replay --device %s %s", err, mismatch.Device, r.caseFile)
}

// check refuses flags that do not fit together, before anything slow begins.
func (r *modelRun) check(model string) error {
	if len(r.inputs) == 0 || len(r.inputs) != len(r.outputs) {
		return fmt.Errorf("got %d --input and %d --output, and they must come in one or more pairs",
			len(r.inputs), len(r.outputs))
	}
	if r.repeat < 0 || r.threads < 0 {
		return errors.New("--repeat and --threads must not be negative")
	}
	var extras []string
	if r.traceFile != "" {
		extras = append(extras, r.traceFile)
	}
	if r.shadow.Device != "" {
		extras = append(extras, r.caseFile)
	}
	outputs := r.outputs
	for _, extra := range extras {
		same := func(other string) bool { return filepath.Clean(other) == filepath.Clean(extra) }
		if slices.ContainsFunc(outputs, same) {
			return fmt.Errorf("%s is named for two different outputs", extra)
		}
		outputs = append(slices.Clip(outputs), extra)
	}
	return checkOutputs(outputs, append([]string{model}, r.inputs...))
}

// pair runs the model on one file of inputs.
func (r *modelRun) pair(ctx context.Context, input, output string) error {
	defer r.scope.Close()
	inputs, err := safetensors.ReadFile(input)
	if err != nil {
		return err
	}
	for name, t := range inputs {
		inputs[name] = r.scope.Adopt(aten.To(r.scope.Adopt(t, nil), *r.device))
	}
	results, err := r.model.RunIn(ctx, r.scope, inputs)
	if err == nil {
		err = r.measure(ctx, inputs, pairReport{Input: input, Output: output})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	named := map[string]*aten.Tensor{}
	for i, t := range results {
		if t != nil {
			named[strconv.Itoa(i)] = t
		}
	}
	return safetensors.WriteFile(output, named)
}

// loadProgress reports a load once a second, so a quick one is silent.
func loadProgress(w io.Writer) func(done, total int) {
	last := time.Now()
	return func(done, total int) {
		if time.Since(last) >= time.Second {
			last = time.Now()
			fmt.Fprintf(w, "loading: %d of %d MB\n", done/1e6, total/1e6)
		}
	}
}
