package archive

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A tree is a tuple, list, dict or class of Python, or with no Type a leaf.
type tree struct {
	Type     string
	Context  json.RawMessage // JSON inside a string, whose shape depends on Type
	Children []tree          `json:"children_spec"`
}

// Paths only serve as labels, and are cut off at a depth and at a length.
const (
	maxTreeDepth = 64
	maxPath      = 256
)

// InputPaths returns, for each leaf of the arguments, how Python reaches it, such as x or extra['rows'].
// It returns nil if the archive does not say.
func (n *Nesting) InputPaths() []string {
	root := parseTree(n.In)
	if len(root.Children) != 2 {
		return nil
	}
	var paths []string
	for i, arg := range root.Children[0].Children {
		name := fmt.Sprintf("args[%d]", i)
		if i < len(n.ArgNames) {
			name = n.ArgNames[i]
		}
		paths = arg.leaves(paths, name, 0)
	}
	keywords := root.Children[1]
	for i, step := range keywords.steps() {
		paths = keywords.Children[i].leaves(paths, strings.Trim(step, "[']"), 0)
	}
	return paths
}

// OutputPaths is like [Nesting.InputPaths] for the result, such as .logits or [1]. A lone tensor has the empty path.
func (n *Nesting) OutputPaths() []string { return parseTree(n.Out).leaves(nil, "", 0) }

// parseTree reads a protocol number and a tree. Text that is not such gives a leaf, since paths only serve as labels.
func parseTree(text string) (root tree) {
	if json.Unmarshal([]byte(text), &[2]any{new(int), &root}) != nil {
		return tree{}
	}
	return root
}

func (t tree) leaves(paths []string, path string, depth int) []string {
	path = path[:min(len(path), maxPath)]
	if t.Type == "" || depth == maxTreeDepth {
		return append(paths, path)
	}
	for i, step := range t.steps() {
		paths = t.Children[i].leaves(paths, path+step, depth+1)
	}
	return paths
}

var mapping = regexp.MustCompile(`(?i)dict$`)

// steps returns the subscript or the attribute that leads to each child.
func (t tree) steps() []string {
	keys := t.keys()
	steps := make([]string, len(t.Children))
	for i := range steps {
		var key any = i
		if len(keys) == len(steps) {
			key = keys[i]
		}
		switch name, isName := key.(string); {
		case isName && mapping.MatchString(t.Type):
			steps[i] = fmt.Sprintf("['%.64s']", name)
		case isName:
			steps[i] = fmt.Sprintf(".%.64s", name)
		default:
			steps[i] = fmt.Sprintf("[%.64s]", fmt.Sprint(key))
		}
	}
	return steps
}

// keys returns the keys of a dict or the fields of a class, if the context has them.
func (t tree) keys() []any {
	var text string
	var keys []any
	if json.Unmarshal(t.Context, &text) != nil || json.Unmarshal([]byte(text), &keys) != nil || len(keys) == 0 {
		return nil
	}
	if fields, ok := keys[0].([]any); ok { // a dataclass lists its fields, and then those that are None
		return fields
	}
	return keys
}
