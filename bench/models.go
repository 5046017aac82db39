package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aten/aten/bench/internal/measure"
	"github.com/aten/aten/bench/internal/peer"
	"github.com/spf13/cobra"
)

func exportCommand(common *commonFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "export FOLDER [PATTERN]",
		Short: "Export the benchmark's models, with random weights",
		Long: "Export the benchmark's models for --device, or those whose names match PATTERN, each to a folder\n" +
			"inside FOLDER. It needs torchvision, transformers and safetensors, and downloads nothing.",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			suite := "cpu"
			if common.onGPU() {
				suite = "gpu"
			}
			folder, pattern := args[0], strings.Join(args[1:], "")
			return peer.Run(common.python, command.OutOrStdout(), "export.py", suite, pattern, folder)
		},
	}
}

// A modelRun times models on one device.
type modelRun struct {
	*commonFlags
	ortPython  string
	compile    bool
	goroutines int

	out     *report
	peers   []*peer.Peer
	tallies tallies
}

func modelsCommand(common *commonFlags) *cobra.Command {
	run := modelRun{commonFlags: common}
	command := &cobra.Command{
		Use:   "models FOLDER...",
		Short: "Time exported models beside PyTorch and ONNX Runtime",
		Long: "Time exported models beside PyTorch and ONNX Runtime. Each FOLDER holds model.pt2\n" +
			"and its inputs in input_0.safetensors, as the command export leaves them.",
		Example: "  bench export build/models && bench models build/models/*",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, folders []string) error {
			run.out = newReport(command.OutOrStdout(), common.markdown)
			return run.all(command.Context(), folders)
		},
	}
	f := command.Flags()
	f.StringVar(&run.ortPython, "ort", "", "a Python with onnxruntime, onnxscript and PyTorch, for a peer on the CPU")
	f.BoolVar(&run.compile, "compile", false, "also time torch.compile, which takes up to a minute a model to prepare")
	f.IntVar(&run.goroutines, "goroutines", 0, "also time this many goroutines calling the model at once")
	return command
}

func (r *modelRun) all(ctx context.Context, folders []string) (err error) {
	defer func() {
		for _, p := range r.peers {
			err = errors.Join(err, p.Close())
		}
	}()
	if err := r.startPeers(); err != nil {
		return err
	}
	r.out.table(column{"model", -26}, column{"aten", 8}, column{"beside", -14}, column{"its time", 8},
		column{"ratio", 7}, column{"", 0})
	failed := 0
	for _, folder := range folders {
		if r.expired() {
			r.out.line(filepath.Base(folder), "", "", "", "", "time ran out")
		} else if err := r.one(ctx, folder); err != nil {
			failed++
			r.out.line(filepath.Base(folder), "", "", "", "", "FAILED: "+firstLine(err))
		}
	}
	r.out.summary(&r.tallies)
	if failed > 0 {
		return fmt.Errorf("%d of %d models failed", failed, len(folders))
	}
	return nil
}

func (r *modelRun) startPeers() error {
	pytorch, err := r.startPyTorch(r.out)
	if pytorch == nil {
		return err
	}
	r.peers = append(r.peers, pytorch)
	if r.ortPython == "" {
		return nil
	}
	ort, err := peer.Start(r.ortPython, peer.ONNXRuntime, "cpu")
	if err != nil {
		return err
	}
	r.peers = append(r.peers, ort)
	r.out.printf("and %s\n", ort.Description)
	return nil
}

// A contender is a way to call a model, other than ours from one goroutine.
type contender struct {
	name, note string
	timer      measure.Timer
}

func (r *modelRun) one(ctx context.Context, folder string) error {
	m, err := loadModel(ctx, folder, r.device)
	if err != nil {
		return err
	}
	defer m.close()
	contenders, err := r.prepare(m)
	if err != nil {
		return err
	}
	timers := []measure.Timer{measure.Local(m.loop)}
	for _, c := range contenders {
		timers = append(timers, c.timer)
	}
	if r.goroutines > 0 {
		timers = append(timers, m.crowd(r.goroutines))
	}
	plan := measure.Plan{Budget: r.budget, Rounds: 7}
	if r.budget == 0 && r.onGPU() {
		plan.Budget = time.Duration(len(timers)) * 150 * time.Millisecond
	} else if r.budget == 0 {
		plan.Budget = time.Duration(len(timers)) * time.Second
	}
	times, err := plan.InTurns(timers...)
	if err != nil {
		return err
	}

	ours := times[0].Median()
	note, err := r.describe(m, ours)
	if err != nil {
		return err
	}
	kernels, err := r.kernelsOf(m.loop)
	if err != nil {
		return err
	}
	r.out.line(m.name, formatTime(ours), "", "", "", strings.TrimSpace(note+" "+kernels))
	r.compare(m, ours, contenders, times[1:])
	if r.goroutines > 0 {
		each := times[len(times)-1].Median()
		r.out.line("", "", fmt.Sprint(r.goroutines, " goroutines"), formatTime(each), "",
			"a call in all: "+formatRatio(ours, each)+" the throughput of one")
	}
	return nil
}

// modelTolerances bound the error of an output relative to its norm.
var modelTolerances = map[string]float64{"float64": 1e-9, "float32": 5e-4, "float16": 2e-2, "bfloat16": 1e-1}

// prepare has each peer load the model, and checks our outputs against theirs.
func (r *modelRun) prepare(m *model) ([]contender, error) {
	var contenders []contender
	for i, p := range r.peers {
		if i > 0 && m.decodes() {
			break // ONNX has no buffers to hold a cache
		}
		want, names, err := p.PrepareModel(m.folder, r.compile)
		if err != nil {
			return nil, err
		}
		if len(want) != len(m.outputs) {
			return nil, fmt.Errorf("%d outputs, and %s has %d", len(m.outputs), p.Description, len(want))
		}
		worst := 0.0
		for k, got := range m.outputs {
			distance, err := measure.Distance(got, want[k])
			if err == nil && !(distance <= modelTolerances[got.DType]) {
				err = fmt.Errorf("relative error %.2g", distance)
			}
			if err != nil {
				return nil, fmt.Errorf("output %d differs from that of %s: %w", k, p.Description, err)
			}
			worst = max(worst, distance)
		}
		first := len(contenders)
		for _, name := range names {
			contenders = append(contenders, contender{name: name, timer: p.Timer(name)})
		}
		contenders[first].note = fmt.Sprintf("outputs agree to %.1e", worst)
	}
	return contenders, nil
}

// describe gives the costs of starting, and for a decoder how near it comes to the speed of memory.
func (r *modelRun) describe(m *model, ours measure.Seconds) (string, error) {
	note := fmt.Sprintf("load %s, first call %s", formatDuration(m.loading), formatDuration(m.first))
	if !m.decodes() {
		return note, nil
	}
	var pytorch *peer.Peer
	if !r.alone {
		pytorch = r.peers[0]
	}
	weights := m.loaded.Info().WeightBytes
	limit, err := readRate(r.commonFlags, pytorch, weights)
	rate := float64(weights) / float64(ours)
	return fmt.Sprintf("%s; reads %.1f GB/s, %.0f%% of a plain sum", note, rate/1e9, 100*rate/limit), err
}

// compare prints the contenders' times, and counts their ratios.
func (r *modelRun) compare(m *model, ours measure.Seconds, contenders []contender, times []measure.Times) {
	group := m.outputs[0].DType
	if m.decodes() {
		group = "decoding"
	} else if r.onGPU() {
		group += fmt.Sprint(", batch ", m.batch())
	}
	var all []measure.Seconds
	for i, c := range contenders {
		theirs := times[i].Median()
		all = append(all, theirs)
		r.out.line("", "", c.name, formatTime(theirs), formatRatio(theirs, ours), c.note)
		r.tallies.add(group+", "+c.name, m.name, float64(theirs/ours))
	}
	if len(all) > 1 && !r.onGPU() {
		r.tallies.add(group+", the fastest peer", m.name, float64(slices.Min(all)/ours))
	}
}
