package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/npy"
	"github.com/aten/aten/safetensors"
)

// tensorFile matches FILE and FILE:NAME, but not a list that has them. Its groups are FILE, its extension, and :NAME.
var tensorFile = regexp.MustCompile(`(?s)^([^[].*?\.(safetensors|npy|npz))(:.*)?$`)

// maxListedNames bounds the names of tensors in an error.
const maxListedNames = 20

// loadTensor reads the tensor that a match of tensorFile names. Without a name, the file must hold just one.
func loadTensor(word string) (*aten.Tensor, error) {
	match := tensorFile.FindStringSubmatch(word)
	path, extension, selector := match[1], match[2], match[3]
	read := safetensors.ReadFile
	switch extension {
	case "npy":
		if selector != "" {
			return nil, fmt.Errorf("%s holds one tensor, which has no name", path)
		}
		return npy.ReadFile(path)
	case "npz":
		read = npy.ReadArchiveFile
	}
	tensors, err := read(path)
	if err != nil {
		return nil, err
	}
	var chosen *aten.Tensor
	for name, t := range tensors {
		if selector == ":"+name || selector == "" && len(tensors) == 1 {
			chosen = t
		} else {
			t.Release()
		}
	}
	if chosen == nil {
		names := slices.Sorted(maps.Keys(tensors))
		return nil, fmt.Errorf("%s holds %d tensors; choose one as %[1]s:NAME, from %.60[3]q",
			path, len(names), names[:min(len(names), maxListedNames)])
	}
	return chosen, nil
}
