package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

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
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		var files []string
		for _, path := range paths {
			found, err := replay.Files(path)
			if err != nil {
				return err
			}
			files = append(files, found...)
		}
		s, err := newScope(*device, *noFallback)
		if err != nil {
			return err
		}
		defer s.Close()
		var tally replay.Tally
		for _, file := range files {
			replayFile(cmd.OutOrStdout(), file, s, *device, &tally)
		}
		if tally == (replay.Tally{}) {
			return errors.New("the files hold no cases")
		}
		return conclude(cmd.OutOrStdout(), tally)
	}
	return cmd
}

func replayFile(out io.Writer, file string, s *aten.Scope, device string, tally *replay.Tally) {
	for c, err := range replay.ReadFile(file) {
		if err == nil {
			if err = c.Run(s, device); err != nil {
				err = fmt.Errorf("%s: %v: %w", c.ID, c, err)
			}
		}
		if tally.Count(err) {
			fmt.Fprintln(out, "FAIL", escape(err.Error()))
		}
	}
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
