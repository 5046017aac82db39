//go:build window

package main

import (
	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

const (
	stiffness = 0.4 // the square of the waves' speed, in cells a step; above 0.5 they blow up
	damping   = 0.996
	dropSize  = 3.0 // in cells
)

// A pond is the wave equation on a grid, whose edges wrap around.
type pond struct {
	level, speed *aten.Tensor // float32[height, width]
	ys, xs       *aten.Tensor // each cell's coordinates, as a column and a row
	deep, glint  *aten.Tensor // colours
}

// newPond returns still water, whose tensors s owns.
func newPond(s *aten.Scope, height, width int, device string) *pond {
	on := with.Device(device)
	color := func(rgb ...float32) *aten.Tensor { return s.To(s.Adopt(aten.FromSlice(rgb, 3, 1, 1)), on) }
	return &pond{
		level: s.Zeros([]int{height, width}, on), speed: s.Zeros([]int{height, width}, on),
		ys: s.Unsqueeze(s.Arange(float64(height), on), 1), xs: s.Arange(float64(width), on),
		deep: color(0.05, 0.33, 0.55), glint: color(2.4, 2.6, 2.2),
	}
}

// drop pushes the water down around a point, and up in a ring around that, so that its volume stays the same.
func (p *pond) drop(s *aten.Scope, y, x float64) {
	r2 := s.DivScalar(s.Add(s.Square(s.SubScalar(p.ys, y)), s.Square(s.SubScalar(p.xs, x))), 2*dropSize*dropSize)
	s.AddInPlace(p.level, s.Mul(s.SubScalar(r2, 1), s.Exp(s.Neg(r2))), with.Alpha(3))
}

// step pulls each cell towards its four neighbours.
func (p *pond) step(s *aten.Scope) {
	pull := s.MulScalar(p.level, -4)
	for _, dim := range []int{0, 1} {
		for _, shift := range []int{-1, 1} {
			s.AddInPlace(pull, s.Roll(p.level, []int{shift}, with.Dims(dim)))
		}
	}
	s.MulScalarInPlace(s.AddInPlace(p.speed, pull, with.Alpha(stiffness)), damping)
	s.AddInPlace(p.level, p.speed)
}

// picture lights the water from one corner.
func (p *pond) picture(s *aten.Scope) *aten.Tensor {
	slope := s.Sub(p.level, s.Roll(p.level, []int{1, 1}, with.Dims(0, 1)))
	return s.Addcmul(p.deep, slope, p.glint)
}
