// Aten is the aten command, with the example backends in it.
package main

import (
	_ "example.com/backend/toy"
	_ "example.com/backend/toyalu"
	"github.com/aten/aten/cli"
)

func main() { cli.Main() }
