package cli

import (
	"errors"
	"strings"

	"github.com/aten/aten"
)

// isTensorFile reports whether word is FILE.safetensors or FILE.safetensors:NAME.
func isTensorFile(word string) bool {
	return !strings.HasPrefix(word, "[") && (strings.HasSuffix(word, ".safetensors") || strings.Contains(word, ".safetensors:"))
}

func loadTensor(string) (*aten.Tensor, error) { return nil, errors.ErrUnsupported }
