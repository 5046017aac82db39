package pt2

import (
	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// The library transformers exports its mixtures of experts with an operator of its own, unless they are bfloat16.
func init() {
	_, err := aten.Define("transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
		func(s *aten.Scope, input, weight, offs *aten.Tensor) *aten.Tensor {
			return s.GroupedMm(input, weight, with.Offs(s.ToDType(offs, aten.Int32)))
		})
	if err != nil {
		panic(err)
	}
}
