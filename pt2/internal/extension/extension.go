// Package extension defines the operators that PyTorch's libraries add, and that their models are exported with.
package extension

import (
	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func init() {
	define("transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor", groupedMm)
	define("torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor", nms)
	define("torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "+
		"SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor", roiAlign)
}

func define(schema string, function any) {
	if _, err := aten.Define(schema, function); err != nil {
		panic(err)
	}
}

// groupedMm serves mixtures of experts that are not bfloat16.
func groupedMm(s *aten.Scope, input, weight, offs *aten.Tensor) *aten.Tensor {
	return s.GroupedMm(input, weight, with.Offs(s.ToDType(offs, aten.Int32)))
}

// beside returns values as a tensor on the device of t.
func beside[T int64 | float32 | float64](s *aten.Scope, t *aten.Tensor, values []T) *aten.Tensor {
	return s.To(s.Adopt(aten.FromSlice(values, len(values))), with.Device(t.Device().String()))
}
