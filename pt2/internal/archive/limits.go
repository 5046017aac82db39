package archive

import (
	"bytes"
	"fmt"
)

// Limits, each far above what real models need. Together they keep the memory that a load takes, weights aside,
// to about a gigabyte.
const (
	// MaxNodes bounds the calls of a program, with those of its subgraphs.
	MaxNodes = 200_000
	// MaxText bounds the bytes in an entry that is JSON, and in all extra files together.
	MaxText = 256 << 20

	// A JSON entry has at most maxValues values, of which maxMembers in one array or object.
	maxValues  = 12_000_000
	maxMembers = 1_000_000
	maxString  = 4 << 20
	maxNesting = 1000

	// An archive may unpack to unpackedFloor bytes, or to unpackedRatio times its size if that is more.
	unpackedFloor = 1 << 30
	unpackedRatio = 100
)

// Over returns the error for having more than limit of something.
func Over(limit int, what string) error {
	return fmt.Errorf("%w: it has more than %d %s", ErrLimit, limit, what)
}

// checkJSON refuses text that would take too much memory once it is decoded. It leaves the syntax to the decoder.
func checkJSON(text []byte) error {
	if bytes.Count(text, []byte(`"target"`)) > MaxNodes {
		return Over(MaxNodes, "nodes")
	}
	values, members := 0, []int{1} // of each array or object that is open
	for i := 0; i < len(text); i++ {
		switch last := len(members) - 1; text[i] {
		case '"':
			n := stringLength(text[i+1:])
			if i += n + 1; n > maxString {
				return Over(maxString, "bytes in a string")
			}
		case '[', '{':
			if values, members = values+1, append(members, 1); last == maxNesting {
				return Over(maxNesting, "levels of nesting")
			}
		case ']', '}':
			members = members[:max(last, 1)]
		case ',':
			if values, members[last] = values+1, members[last]+1; members[last] > maxMembers {
				return Over(maxMembers, "values in a list")
			}
		}
		if values > maxValues {
			return Over(maxValues, "values")
		}
	}
	return nil
}

// stringLength returns how many bytes come before the quote that ends a JSON string.
func stringLength(text []byte) (n int) {
	for ; n < len(text) && text[n] != '"'; n++ {
		if text[n] == '\\' {
			n++
		}
	}
	return n
}
