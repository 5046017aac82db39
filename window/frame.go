//go:build window

package window

import (
	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/with"
)

// black is an opaque black pixel, as an int32.
const black = -1 << 24

// pack turns the result of vision.Pixels into int32[height, width], with opaque pixels in the screen's order of bytes.
func pack(s *aten.Scope, pixels *aten.Tensor, bgra bool) *aten.Tensor {
	height, width := pixels.Size(0), pixels.Size(1)
	colors := s.Index(pixels, aten.Ellipsis, aten.UpTo(3))
	if bgra {
		colors = s.Flip(colors, []int{2})
	}
	packed := s.NewFull(pixels, []int{height, width, 4}, 255)
	s.Assign(packed, colors, aten.Ellipsis, aten.UpTo(3))
	return s.View(s.ViewDType(packed, aten.Int32), []int{height, width})
}

// fit scales packed pixels by their nearest neighbours until they touch the edges of a frame, and centres them in it.
func fit(s *aten.Scope, packed *aten.Tensor, frame api.Frame) *aten.Tensor {
	if s.Err() != nil {
		return nil
	}
	height, width := packed.Size(0), packed.Size(1)
	rows := max(min(frame.Height, height*frame.Width/width), 1)
	columns := max(min(frame.Width, width*frame.Height/height), 1)
	sources := func(from, to int) *aten.Tensor { // the pixel under the centre of each
		centres := s.ArangeStartStep(from, 2*from*to, with.Step(2*from), with.Device(packed.Device().String()))
		return s.FloorDivideScalar(centres, 2*to)
	}
	scaled := s.IndexSelect(s.IndexSelect(packed, 1, sources(width, columns)), 0, sources(height, rows))
	across, down := frame.Width-columns, frame.Height-rows
	margins := []int{across / 2, across - across/2, down / 2, down - down/2}
	return s.Contiguous(s.ConstantPadNd(scaled, margins, with.Value(black)))
}
