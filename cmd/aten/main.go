// Aten runs PyTorch's operators and models on the CPU and on Vulkan devices. See "aten --help".
package main

import (
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/cli"
)

func main() { cli.Main() }
