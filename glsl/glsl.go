// Package glsl holds the compute shaders of the Vulkan backend, as source and as embedded SPIR-V.
//
// Each .comp file gives one module, or one for each of the variants that it declares; see codegen/spirvgen.
package glsl

//go:generate go run ../codegen/spirvgen

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
)

//go:embed spirv/*.spv.gz
var modules embed.FS

// Load returns the SPIR-V of a module. Its name is the source's, then a dot and its variant if it has one, as
// in "reduce.f64".
func Load(name string) ([]byte, error) {
	f, err := modules.Open("spirv/" + name + ".spv.gz")
	if err != nil {
		return nil, fmt.Errorf("glsl: %w", err)
	}
	r, err := gzip.NewReader(f)
	if err != nil {
		return nil, fmt.Errorf("glsl: %s: %w", name, err)
	}
	return io.ReadAll(r)
}
