// Vkgen writes the Go binding of the Vulkan commands that package api uses, from Khronos's registry, vk.xml.
//
// The registry comes from conda-forge's libvulkan-headers package, at the version that headerVersion names. Install
// it in the same environment as glslc, beside which vkgen looks for it, or pass -registry.
package main

import (
	"flag"
	"fmt"
	"go/format"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// headerVersion pins the registry: it is VK_HEADER_VERSION of Vulkan 1.4.341.
const headerVersion = "341"

func main() {
	log.SetFlags(0)
	log.SetPrefix("vkgen: ")
	path := flag.String("registry", "", "path of vk.xml (default: share/vulkan/registry/vk.xml in glslc's prefix)")
	out := flag.String("o", "binding.go", "file to write")
	flag.Parse()
	if err := run(*path, *out); err != nil {
		log.Fatal(err)
	}
}

func run(path, out string) error {
	if path == "" {
		glslc, err := exec.LookPath("glslc")
		if err != nil {
			return fmt.Errorf("install shaderc and libvulkan-headers from conda-forge: %w", err)
		}
		path = filepath.Join(filepath.Dir(glslc), "..", "share", "vulkan", "registry", "vk.xml")
	}
	reg, err := readRegistry(path)
	if err != nil {
		return fmt.Errorf("need conda-forge's libvulkan-headers 1.4.%s: %w", headerVersion, err)
	}
	source, err := generate(reg)
	if err != nil {
		return err
	}
	if source, err = format.Source(source); err != nil {
		return err
	}
	return os.WriteFile(out, source, 0o644)
}
