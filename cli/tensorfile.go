package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/safetensors"
)

const tensorSuffix = ".safetensors"

// isTensorFile reports whether word is FILE.safetensors or FILE.safetensors:NAME.
func isTensorFile(word string) bool {
	return !strings.HasPrefix(word, "[") && strings.Contains(word+":", tensorSuffix+":")
}

// loadTensor reads the tensor that such a word names. Without a name, the file must hold just one.
func loadTensor(word string) (*aten.Tensor, error) {
	stem, name, named := strings.Cut(word, tensorSuffix+":")
	path := strings.TrimSuffix(stem, tensorSuffix) + tensorSuffix
	tensors, err := safetensors.ReadFile(path)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(tensors))
	if !named && len(names) == 1 {
		name, named = names[0], true
	}
	for other, t := range tensors {
		if !named || other != name {
			t.Release()
		}
	}
	if !named || tensors[name] == nil {
		return nil, fmt.Errorf("%s holds %d tensors; choose one as %[1]s:NAME, from %.60[3]q",
			path, len(names), names[:min(len(names), 20)])
	}
	return tensors[name], nil
}
