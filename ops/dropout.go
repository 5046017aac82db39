package ops

import (
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

var dropoutDraw = lower.NewFormulas(func(x []Expr) []Expr {
	kept := succeeds(x[0], x[1], x[2])
	return []Expr{x[3].Mul(kept.Select(x[4], x[4].Const(0))), kept}
})

//aten:pointwise native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)
func nativeDropout(s *Scope, input *Tensor, p float64, train *bool) (out, mask *Tensor) {
	if input.Numel() == 0 {
		return clone(s, input, 0), clone(s, input, 0) // PyTorch's empty mask has the input's dtype
	}
	if !orElse(train, true) {
		return clone(s, input, 0), onesLike(s, input, tensor.Bool, nil, 0)
	}
	out, mask = emptyLike(s, input, 0, nil, 0), emptyLike(s, input, tensor.Bool, nil, 0)
	checkProbability("p", p)
	checkFloat("input", input.DType())
	scale := 0.0
	if p < 1 {
		scale = 1 / (1 - p)
	}
	draw(s, dropoutDraw, nil, []*Tensor{out, mask},
		lower.Float(1-p, tensor.Float32), lower.In(input), lower.Float(scale, input.DType()))
	return out, mask
}

//aten:composite dropout(Tensor input, float p, bool train) -> Tensor
func dropout(s *Scope, input *Tensor, p float64, train bool) *Tensor {
	if checkProbability("p", p); !train || p == 0 || input.Numel() == 0 {
		return input
	}
	if p == 1 {
		return s.Mul(input, s.NewZeros(input, nil))
	}
	out, _ := s.NativeDropout(input, p, nil)
	return out
}

//aten:composite dropout_(Tensor(a!) self, float p, bool train) -> Tensor(a!)
func dropoutInPlace(s *Scope, self *Tensor, p float64, train bool) *Tensor {
	return s.CopyInPlace(self, dropout(s, self, p, train))
}

//aten:composite feature_dropout(Tensor input, float p, bool train) -> Tensor
func featureDropout(s *Scope, input *Tensor, p float64, train bool) *Tensor {
	if checkProbability("p", p); !train || p == 0 || input.Numel() == 0 {
		return input
	}
	checkRank("input", input, 2, tensor.MaxRank)
	channels := input.Sizes()
	for d := 2; d < len(channels); d++ {
		channels[d] = 1
	}
	return s.Mul(input, dropout(s, s.NewOnes(input, channels), p, train))
}
