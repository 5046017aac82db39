package cli

import (
	"cmp"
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
	device, noFallback, asJSON := deviceFlag(cmd), noFallbackFlag(cmd), jsonFlag(cmd)
	workers := cmd.Flags().Int("workers", runtime.GOMAXPROCS(0), "how many cases to run at once")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		files, err := caseFiles(paths)
		if err != nil {
			return err
		}
		if *workers < 1 {
			return fmt.Errorf("--workers is %d, and must be at least 1", *workers)
		}
		if _, err := aten.Pool(*device); err != nil {
			return err
		}
		run := func(c *replay.Case) error { return runCase(c, *device, *noFallback) }
		return reportCases(cmd.OutOrStdout(), startCases(files, *workers, run), *asJSON)
	}
	return cmd
}

func caseFiles(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		found, err := replay.Files(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// reportCases prints each failure as it comes and then the totals, or all of that as JSON at the end.
func reportCases(out io.Writer, outcomes <-chan chan error, asJSON bool) error {
	report := struct {
		Failures []string `json:"failures"`
		replay.Tally
	}{Failures: []string{}}
	for outcome := range outcomes {
		switch err := <-outcome; {
		case !report.Count(err):
		case asJSON:
			report.Failures = append(report.Failures, err.Error())
		default:
			fmt.Fprintln(out, "FAIL", escape(err.Error()))
		}
	}
	switch {
	case report.Tally == replay.Tally{}:
		return errors.New("the files hold no cases")
	case asJSON:
		return cmp.Or(printJSON(out, report), verdict(report.Tally))
	}
	return conclude(out, report.Tally)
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
