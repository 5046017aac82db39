package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [--device D] [--no-fallback] PATH...",
		Short: "Run recorded calls and check their results",
		Long: `Replay runs the cases in the given files, and in the .jsonl and .jsonl.gz files under the
given folders. It prints a line for each failure, then the totals, and exits with 1 if any failed.
An unknown operator and a malformed line are failures.

A failure shows a tensor as dtype[sizes], then :[strides] unless it is row-major, +offset,
and @n if it shares storage n with another argument.`,
		Example: `  aten replay cases/
  aten replay --device vulkan --no-fallback cases/add.jsonl.gz`,
		Args: cobra.MinimumNArgs(1),
	}
	device, noFallback := deviceFlag(cmd), noFallbackFlag(cmd)
	workers := cmd.Flags().Int("workers", runtime.GOMAXPROCS(0), "how many cases to run at once")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		var files []string
		for _, path := range paths {
			found, err := replay.Files(path)
			if err != nil {
				return err
			}
			files = append(files, found...)
		}
		if *workers < 1 {
			return fmt.Errorf("--workers is %d, and must be at least 1", *workers)
		}
		if _, err := aten.Pool(*device); err != nil {
			return err
		}
		var tally replay.Tally
		run := func(c *replay.Case) error { return runCase(c, *device, *noFallback) }
		for outcome := range startCases(files, *workers, run) {
			if err := <-outcome; tally.Count(err) {
				fmt.Fprintln(cmd.OutOrStdout(), "FAIL", escape(err.Error()))
			}
		}
		if tally == (replay.Tally{}) {
			return errors.New("the files hold no cases")
		}
		return conclude(cmd.OutOrStdout(), tally)
	}
	return cmd
}

// lookahead is how far cases may run ahead of a slow one, such as one that waits for a pipeline to be built.
const lookahead = 1024

// startCases runs the cases in files on several goroutines. It sends, in the
// order of the cases, a channel for the error of each. The caller receives them all.
func startCases(files []string, workers int, run func(*replay.Case) error) <-chan chan error {
	outcomes := make(chan chan error, lookahead)
	go func() {
		defer close(outcomes)
		var group errgroup.Group
		group.SetLimit(workers)
		for _, file := range files {
			for c, err := range replay.ReadFile(file) {
				outcome := make(chan error, 1)
				if outcomes <- outcome; err != nil {
					outcome <- err
					continue
				}
				group.Go(func() error { outcome <- run(c); return nil })
			}
		}
	}()
	return outcomes
}

func runCase(c *replay.Case, device string, noFallback bool) error {
	s, err := newScope(device, noFallback)
	if err == nil {
		defer s.Close()
		err = c.Run(s, device)
	}
	if err != nil {
		return fmt.Errorf("%s: %v: %w", c.ID, c, err)
	}
	return nil
}

// conclude prints the last line of a run of cases.
func conclude(out io.Writer, tally replay.Tally) error {
	if _, err := fmt.Fprintln(out, tally); err != nil {
		return err
	}
	return verdict(tally)
}

// verdict returns the error that ends a command whose cases did not all pass.
func verdict(tally replay.Tally) error {
	if tally.Failed > 0 {
		return errReported
	}
	return nil
}
