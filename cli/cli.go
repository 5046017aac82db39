// Package cli is the aten command, as a library. A backend's author builds it with their backend in it:
//
//	package main
//
//	import (
//		_ "example.com/mybackend"
//		"github.com/aten/aten/cli"
//	)
//
//	func main() { cli.Main() }
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// Main runs the command with the process's arguments, and exits.
func Main() {
	ctx := context.WithValue(context.Background(), ownProcess{}, true)
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// ownProcess is a key in the context of a command that is the whole program, and so can start itself again.
type ownProcess struct{}

// Run runs the command with the given arguments, and returns its exit status: 0 for success and 1 for any failure.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "aten",
		Short:         "Run PyTorch's operators and models on any backend",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		devicesCommand(),
		opsCommand(),
		callCommand(),
		replayCommand(),
		runCommand(),
		inspectCommand(),
		parityCommand(),
	)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read the process's
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		for line := range strings.Lines("aten: " + err.Error()) {
			fmt.Fprintln(stderr, escape(strings.TrimSuffix(line, "\n")))
		}
	}
	return 1
}

// errReported is the error of a command whose output already says what failed.
var errReported = errors.New("failed")

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/aten/aten" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
