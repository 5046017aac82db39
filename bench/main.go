// Bench times aten beside its peers, in turns in one run, and checks that their results agree.
//
//	go run ./bench ops                    # operators, beside PyTorch and libtorch
//	go run ./bench export build/models    # export the models
//	go run ./bench models build/models/*  # models, beside PyTorch and ONNX Runtime
//
// The peers' scripts are embedded, so the binary needs only a Python that has them. docs/benchmarks.md has the method.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	_ "github.com/aten/aten/backend/vulkan" // the device "vulkan"
	"github.com/aten/aten/bench/internal/peer"
	"github.com/spf13/cobra"
)

// commonFlags are those of every command.
type commonFlags struct {
	device, against string
	python          string
	alone, markdown bool
	kernels         bool
	budget, timeout time.Duration
	profile         string
	start           time.Time
}

// onGPU reports whether the peer's device is a GPU, which decides sizes and how calls are queued.
func (f *commonFlags) onGPU() bool { return f.peerDevice() != "cpu" }

func (f *commonFlags) peerDevice() string {
	if f.device == "cpu" {
		return cmp.Or(f.against, "cpu")
	}
	return cmp.Or(f.against, "cuda")
}

func (f *commonFlags) expired() bool { return f.timeout > 0 && time.Since(f.start) > f.timeout }

// startPyTorch prints what the run is on, and returns the peer, or nil if we run alone.
func (f *commonFlags) startPyTorch(out *report) (*peer.Peer, error) {
	pool, err := aten.Pool(f.device)
	if err != nil {
		return nil, err
	}
	hardware := ""
	if d, ok := backend.DeviceOf(pool).(backend.Describer); ok {
		name, features := d.Describe()
		hardware = strings.Join(slices.Insert(features, 0, name), ", ")
	}
	out.printf("aten on %s (%s), %s, GOMAXPROCS=%d\n", f.device, hardware, runtime.Version(), runtime.GOMAXPROCS(0))
	if f.alone {
		return nil, nil
	}
	p, err := peer.Start(f.python, peer.PyTorch, f.peerDevice())
	if err != nil {
		return nil, fmt.Errorf("%w\nName a Python that has PyTorch with --python, or run --alone", err)
	}
	out.printf("beside %s\n", p.Description)
	return p, nil
}

// profiled makes a command write the profile that the flags ask for.
func (f *commonFlags) profiled(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if f.profile == "" {
			return run(command, args)
		}
		file, err := os.Create(f.profile)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		return run(command, args)
	}
	return command
}

func newCommand() *cobra.Command {
	flags := commonFlags{start: time.Now()}
	root := &cobra.Command{
		Use:               "bench",
		Short:             "Time aten beside its peers. A ratio is the peer's time over ours.",
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	f := root.PersistentFlags()
	f.StringVar(&flags.device, "device", "cpu", "our device")
	f.StringVar(&flags.against, "against", "", "PyTorch's device (default cpu beside cpu, otherwise cuda)")
	f.StringVar(&flags.python, "python", cmp.Or(os.Getenv("PYTHON"), "python3"), "a Python with PyTorch; also $PYTHON")
	f.BoolVar(&flags.alone, "alone", false, "run no peer")
	f.BoolVar(&flags.markdown, "markdown", false, "print Markdown tables")
	f.BoolVar(&flags.kernels, "kernels", false, "on Vulkan, list the kernels of each row and their times")
	f.DurationVar(&flags.budget, "budget", 0, "time to spend on each row (default by its size)")
	f.DurationVar(&flags.timeout, "timeout", 0, "start no row after this long, and print the summary")
	f.StringVar(&flags.profile, "cpuprofile", "", "write a profile of our side to this file")
	root.AddCommand(flags.profiled(operatorsCommand(&flags)), flags.profiled(modelsCommand(&flags)))
	root.AddCommand(exportCommand(&flags))
	return root
}

func main() {
	if newCommand().Execute() != nil {
		os.Exit(1)
	}
}
