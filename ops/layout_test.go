package ops_test

import (
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// The strides are those of PyTorch's results. Recorded cases do not have them.
func TestLayersGivePyTorchsStrides(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	zeros := func(sizes ...int) *aten.Tensor { return s.Zeros(sizes) }
	channelsLast := func(sizes ...int) *aten.Tensor {
		return s.Contiguous(s.Zeros(sizes), with.MemoryFormat(tensor.ChannelsLast))
	}
	image, stats, two := channelsLast(2, 4, 6, 6), zeros(4), []int{2, 2}
	batchNorm := s.BatchNorm(image, nil, nil, stats, stats, false, 0.1, 1e-5, false)
	heads := s.Transpose(zeros(2, 5, 3, 4), 1, 2)
	sequence, _ := s.GRU(zeros(2, 5, 3), zeros(1, 2, 4), []*aten.Tensor{zeros(12, 3), zeros(12, 4)},
		false, 1, 0, false, false, true)
	for name, c := range map[string]struct {
		result *aten.Tensor
		want   []int
	}{
		"conv2d":                 {s.Conv2d(zeros(2, 4, 6, 6), zeros(3, 4, 2, 2)), []int{75, 25, 5, 1}},
		"conv2d by its input":    {s.Conv2d(image, zeros(3, 4, 2, 2)), []int{75, 1, 15, 3}},
		"conv2d by its weight":   {s.Conv2d(zeros(4, 6, 6), channelsLast(3, 4, 2, 2)), []int{1, 15, 3}},
		"conv_transpose2d":       {s.ConvTranspose2d(image, zeros(4, 3, 2, 2)), []int{147, 1, 21, 3}},
		"max_pool2d":             {s.MaxPool2d(image, two), []int{36, 1, 12, 4}},
		"adaptive_avg_pool2d":    {s.AdaptiveAvgPool2d(image, []int{4, 4}), []int{64, 1, 16, 4}},
		"pixel_shuffle":          {s.PixelShuffle(channelsLast(2, 8, 3, 3), 2), []int{72, 1, 12, 2}},
		"group_norm":             {s.GroupNorm(image, 2), []int{144, 1, 24, 4}},
		"batch_norm":             {batchNorm, []int{144, 1, 24, 4}},
		"layer_norm":             {s.LayerNorm(image, []int{6}), []int{144, 36, 6, 1}},
		"rsub":                   {s.Rsub(zeros(2, 4, 6, 6), image), []int{144, 1, 24, 4}},
		"log_sigmoid":            {s.LogSigmoid(image), []int{144, 36, 6, 1}},
		"quantile":               {s.QuantileTensor(zeros(2, 3), zeros(4), with.Dim(0)), []int{1, 4}},
		"softmax":                {s.Softmax(image, 1), []int{144, 36, 6, 1}},
		"matmul":                 {s.Matmul(heads, zeros(4, 2)), []int{30, 10, 2, 1}},
		"einsum":                 {s.Einsum("bhqd,bhkd->bqhk", []*aten.Tensor{heads, heads}), []int{75, 5, 25, 1}},
		"attention":              {s.ScaledDotProductAttention(heads, heads, heads), []int{60, 4, 12, 1}},
		"attention, other width": {s.ScaledDotProductAttention(heads, heads, zeros(2, 3, 5, 2)), []int{30, 10, 2, 1}},
		"gru, batch first":       {sequence, []int{4, 8, 1}},
	} {
		if got := c.result.Strides(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got strides %v, want %v; error: %v", name, got, c.want, s.Err())
		}
	}
}
