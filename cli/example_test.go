package cli_test

import (
	"context"
	"os"

	"github.com/aten/aten/cli"
)

func ExampleRun() {
	cli.Run(context.Background(), []string{"call", "add", "[1,2]", "[10,20]"}, os.Stdout, os.Stderr)
	// Output: tensor([11, 22])
}
