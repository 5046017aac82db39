//go:build !windows

package vk

import (
	"errors"
	"runtime"

	"github.com/ebitengine/purego"
)

// loaderSymbol returns the address of a symbol in the Vulkan loader, which then stays loaded.
func loaderSymbol(symbol string) (uintptr, error) {
	names := []string{"libvulkan.so.1"}
	if runtime.GOOS == "darwin" {
		// dyld searches neither the SDK's folder nor Homebrew's, and MoltenVK can stand in for the loader.
		names = []string{
			"libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib",
			"libMoltenVK.dylib", "/usr/local/lib/libMoltenVK.dylib", "/opt/homebrew/lib/libMoltenVK.dylib",
		}
	}
	var failures []error
	for _, name := range names {
		library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return purego.Dlsym(library, symbol)
		}
		failures = append(failures, err)
	}
	return 0, errors.Join(failures...)
}
