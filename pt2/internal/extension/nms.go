package extension

import (
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// A coordinate is the type in which boxes are measured: float32, unless they are float64.
type coordinate interface{ float32 | float64 }

// A box has its corners as left, top, right and bottom.
type box[T coordinate] [boxLength]T

const boxLength = 4

func (b box[T]) area() T { return (b[2] - b[0]) * (b[3] - b[1]) }

// overlap returns the area of the intersection over that of the union.
func (b box[T]) overlap(c box[T]) T {
	both := max(min(b[2], c[2])-max(b[0], c[0]), 0) * max(min(b[3], c[3])-max(b[1], c[1]), 0)
	return both / (b.area() + c.area() - both)
}

// nms returns the indices of the boxes that no better one which is kept overlaps too much, the best first.
// Each choice depends on the earlier ones, so the host makes them.
func nms(s *aten.Scope, boxes, scores *aten.Tensor, threshold float64) (*aten.Tensor, error) {
	if boxes.Dim() != 2 || boxes.Size(1) != boxLength || !slices.Equal(scores.Sizes(), boxes.Sizes()[:1]) {
		return nil, fmt.Errorf("%w: it takes boxes [N 4] and scores [N], not %v and %v",
			aten.ErrShape, boxes.Sizes(), scores.Sizes())
	}
	order := s.ArgsortStable(scores, true, with.Descending(true))
	choose := survivors[float32]
	if boxes.DType() == aten.Float64 {
		choose = survivors[float64]
	}
	kept, err := choose(s.IndexSelect(boxes, 0, order), threshold)
	if err != nil {
		return nil, err
	}
	return s.IndexSelect(order, 0, beside(s, order, kept)), nil
}

// survivors is nms for boxes that are in order.
func survivors[T coordinate](boxes *aten.Tensor, threshold float64) (positions []int64, err error) {
	corners, err := aten.ToSlice[T](boxes)
	var kept []box[T]
	for i := range len(corners) / boxLength {
		b := box[T](corners[i*boxLength:])
		if !slices.ContainsFunc(kept, func(better box[T]) bool { return float64(better.overlap(b)) > threshold }) {
			kept, positions = append(kept, b), append(positions, int64(i))
		}
	}
	return positions, err
}
