package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/safetensors"
)

const (
	counterModel = "../pt2/testdata/counter/model.pt2"
	counterInput = "../pt2/testdata/counter/input_0.safetensors"
)

func TestRunCarriesStateFromPairToPair(t *testing.T) {
	outputs := []string{filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")}
	checkExamples(t, []example{{
		args: line("run", counterModel, "--repeat", "3", "--no-fallback",
			"--input", counterInput, "--output", outputs[0], "--input", counterInput, "--output", outputs[1]),
		out: `^(median \d+\.\d+ ms\n){2}$`,
	}})
	for i, path := range outputs {
		results, err := safetensors.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if step, err := aten.ToSlice[int](results["1"]); err != nil || !slices.Equal(step, []int{i + 1}) {
			t.Errorf("pair %d ends at step %v, %v", i, step, err)
		}
	}
}

func TestRunAndInspect(t *testing.T) {
	output, saved := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "case.jsonl")
	run := func(more ...string) []string {
		return append(line("run", counterModel, "--input", counterInput, "--output", output), more...)
	}
	right := testdevice.Register(t, testdevice.Full{Runner: testdevice.OnCPU})
	wrong := testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
		if j, ok := job.(*backend.Reduce); ok {
			j = backend.Clone(j)
			j.Divisor, job = 2, j
		}
		return testdevice.OnCPU(job)
	}})
	checkExamples(t, []example{
		{args: line("inspect", counterModel),
			out: `(?s)Inputs:\n  x +float32\[1, 4\].*in place.*State:\n  history.*aten::linear +1\n.*supported`},
		{args: line("inspect", "--json", counterModel),
			out: `^{"torch":.*"inputs":\[{"name":"x",.*"dims":\[{"min":1,"max":1},.*"unsupported":\[\]}\n$`},
		{args: run("--json", "--repeat", "1", "--jobs", "--profile"),
			out: `^{"pairs":\[{"input":.*"median_ns":\d+,"jobs":\[{"node":.*"profile":\[{"op":"aten::.*}\n$`},
		{args: run("--trace", output), fail: "two different outputs"},
		{args: run("--trace", t.TempDir()), fail: "it is a folder"},
		{args: line("inspect", counterInput), fail: "it is a safetensors file"},
		{args: run("--jobs", "--dtype", "bfloat16"), out: `µs +linear +matmul bfloat16`},
		{args: run("--profile"), out: `(?is)calls.*fallbacks.*aten::linear +1 `},
		{args: run("--trace", filepath.Join(t.TempDir(), "trace.json")), out: "aten::linear"},
		{args: run("--trace", counterInput), fail: "would overwrite"},
		{args: run("--dtype", "int8"), fail: "float16 or bfloat16"},
		{args: run("--input", counterInput), fail: "2 --input and 1 --output"},
		{args: run("--input", output, "--output", output), fail: "would overwrite"},
		{args: run("--input", counterInput, "--output", filepath.Join(saved, "out")), fail: "no such file"},
		{args: run("--input", "../pt2/testdata/images/input_0.safetensors", "--output", output),
			fail: `takes: x float32\[1, 4\]; total`},
		{args: run("--device", testdevice.Register(t, testdevice.Bare{}), "--no-fallback"),
			fail: "node linear: .*forbidden"},
		{args: run("--device", right, "--shadow", "cpu"), out: `^\d+ calls agree with cpu\n$`},
		{args: run("--device", wrong, "--shadow", "cpu", "--case", saved),
			fail: `(?s)node sum_1: .*differs.*aten replay`},
		{args: line("replay", saved), out: "1 passed"},
	})
}

func TestRunKnowsAnInputThroughLinks(t *testing.T) {
	data, err := os.ReadFile(counterInput)
	if err != nil {
		t.Fatal(err)
	}
	input := writeFile(t, "in", string(data))
	if err := errors.Join(os.Link(input, input+".hard"), os.Symlink(input, input+".soft")); err != nil {
		t.Skip("links cannot be made here:", err)
	}
	checkExamples(t, []example{
		{args: line("run", counterModel, "--input", input, "--output", input+".hard"), fail: "would overwrite"},
		{args: line("run", counterModel, "--input", input, "--output", input+".soft"), fail: "would overwrite"},
		{args: line("run", counterModel, "--input", input+".soft", "--output", input), fail: "would overwrite"},
	})
}
