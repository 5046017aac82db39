// Aten runs PyTorch's operators and models on the CPU and on Vulkan devices. See "aten --help".
//
// Built with the tag novulkan, it has only the CPU and is a static binary.
package main

import "github.com/aten/aten/cli"

func main() { cli.Main() }
