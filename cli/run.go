package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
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
}

func runCommand() *cobra.Command {
	var r modelRun
	cmd := &cobra.Command{
		Use:   "run MODEL.pt2 --input FILE --output FILE",
		Short: "Run an exported model on safetensors files",
		Long: `Run a model that was saved with torch.export.save.

An input file has a tensor for each of the model's inputs, under the name that 'aten inspect' shows. An output file
gets the results under the names 0, 1 and so on. Pairs of --input and --output run in order on one loaded model.`,
		Example: "  aten run model.pt2 --input in.safetensors --output out.safetensors --device vulkan",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r.stdout, r.stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			return r.run(cmd.Context(), args[0])
		},
	}
	r.device, r.noFallback = deviceFlag(cmd), noFallbackFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&r.inputs, "input", nil, "a safetensors `file` of inputs")
	flags.StringArrayVar(&r.outputs, "output", nil, "the safetensors `file` for the outputs")
	flags.StringVar(&r.dtype, "dtype", "float32", "load float32 weights as this `dtype`: float16 or bfloat16")
	flags.IntVar(&r.repeat, "repeat", 0, "run each input `N` times, and print the median time")
	flags.BoolVar(&r.jobs, "jobs", false, "list the fused jobs that the model runs, with the time of each")
	flags.BoolVar(&r.profile, "profile", false, "run call by call, and print the calls, time, bytes and fallbacks by operator")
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
	if r.shadow.Device != "" && r.shadow.Err() == nil {
		fmt.Fprintf(r.stdout, "%d calls agree with %s\n", r.shadow.Compared(), r.shadow.Device)
	}
	return r.shadow.Err()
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
	outputs := r.outputs
	if r.traceFile != "" {
		outputs = append(slices.Clip(outputs), r.traceFile)
	}
	if r.shadow.Device != "" {
		outputs = append(slices.Clip(outputs), r.caseFile)
	}
	for _, output := range outputs {
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("writing %s: %w", output, err)
		}
	}
	for _, source := range append([]string{model}, r.inputs...) {
		read, err := os.Stat(source)
		if err != nil {
			return err
		}
		for _, output := range outputs {
			if written, err := os.Stat(output); err == nil && os.SameFile(read, written) {
				return fmt.Errorf("writing %s would overwrite the input %s", output, source)
			}
		}
	}
	return nil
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
	if err == nil && r.repeat > 0 {
		err = r.time(ctx, inputs)
	}
	if err == nil && r.jobs {
		err = r.listJobs(ctx, inputs)
	}
	if err == nil && (r.profile || r.traceFile != "") {
		err = r.profileCalls(ctx, inputs)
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

// time prints the median of the repeated runs. They change neither the results nor the state that the next pair sees.
func (r *modelRun) time(ctx context.Context, inputs map[string]*aten.Tensor) error {
	var times []time.Duration
	for range r.repeat {
		elapsed, err := r.timeOnce(ctx, inputs)
		if err != nil {
			return err
		}
		times = append(times, elapsed)
	}
	fmt.Fprintf(r.stdout, "median %.3f ms\n", median(times).Seconds()*1e3)
	return nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[len(times)/2] + times[(len(times)-1)/2]) / 2
}

// listJobs prints each job of the model's plans, with its median time over the repeated runs.
func (r *modelRun) listJobs(ctx context.Context, inputs map[string]*aten.Tensor) error {
	var labels []string
	var times [][]time.Duration
	for range max(r.repeat, 1) {
		i := 0
		observed := graph.WithObserver(ctx, func(e graph.Event) {
			if i == len(labels) {
				labels, times = append(labels, fmt.Sprintf("%-20s %v", escape(e.Node), e)), append(times, nil)
			}
			times[i] = append(times[i], e.Time)
			i++
		})
		if _, err := r.timeOnce(observed, inputs); err != nil {
			return err
		}
	}
	for i, label := range labels {
		fmt.Fprintf(r.stdout, "%9.1f µs  %s\n", median(times[i]).Seconds()*1e6, label)
	}
	return nil
}

func (r *modelRun) timeOnce(ctx context.Context, inputs map[string]*aten.Tensor) (time.Duration, error) {
	session, err := r.model.NewSession()
	if err != nil {
		return 0, err
	}
	defer session.Close()
	if err := aten.Synchronize(*r.device); err != nil {
		return 0, err
	}
	start := time.Now()
	results, err := session.RunIn(ctx, r.scope, inputs)
	if err == nil {
		err = aten.Synchronize(*r.device)
	}
	for _, t := range results {
		t.Release()
	}
	return time.Since(start), err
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
