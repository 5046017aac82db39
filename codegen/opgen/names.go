package main

import (
	"go/token"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
)

// plainOverloads add nothing to the name of a method.
var plainOverloads = []string{"Tensor", "Tensor_Tensor", "int", "input", "self", "using_ints", "memory_format"}

// spellings are the words that Go does not capitalize in the plain way.
var spellings = map[string]string{
	"dtype": "DType", "lstm": "LSTM", "gru": "GRU", "rms": "RMS", "rnn": "RNN", "gqa": "GQA",
}

// methodName spells an overload as a method: add_.Scalar is AddScalarInPlace, and _softmax is RawSoftmax.
func methodName(s *dispatch.Schema) string {
	base := strings.TrimPrefix(s.Name, "aten::")
	name := exported(base)
	if !slices.Contains(plainOverloads, s.Overload) {
		name += exported(strings.TrimPrefix(s.Overload, "Tensor_"))
	}
	if strings.HasPrefix(base, "__") {
		return name
	}
	if strings.HasPrefix(base, "_") {
		name = "Raw" + name
	}
	if strings.HasSuffix(base, "_") {
		name += "InPlace"
	}
	return name
}

func exported(snake string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		if spelling, ok := spellings[word]; ok {
			name.WriteString(spelling)
		} else if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String()
}

// paramName spells an argument as a parameter of a method.
func paramName(snake string) string {
	first, rest, _ := strings.Cut(snake, "_")
	name := strings.ToLower(first) + exported(rest)
	if token.IsKeyword(name) || slices.Contains([]string{"s", "r", "tensor", "options"}, name) {
		return name + "Arg"
	}
	return name
}

// sameName reports whether a Go parameter is named after an argument.
func sameName(param, snake string) bool {
	return strings.EqualFold(param, paramName(snake)) || strings.EqualFold(param, strings.ReplaceAll(snake, "_", ""))
}
