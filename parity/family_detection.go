package parity

// This file has the families of torchvision's operators on boxes.

// boxes returns n rows that end with the corners of a box, which lies within a side if that is 4 or more.
// Any columns before those are zero. Every dtype holds the values exactly.
func (d *draw) boxes(n, columns, side int) *operand {
	values := make([]float64, n*columns)
	for end := columns; end <= len(values); end += columns {
		for axis := range 2 {
			start := d.IntN(side/2 + 1)
			values[end-4+axis], values[end-2+axis] = float64(start), float64(start+d.between(1, max(side/2, 1)))
		}
	}
	return &operand{d.dtype, []int{n, columns}, func(i int) float64 { return values[i] }, true}
}

func (d *draw) suppression() {
	n := d.upTo(10, 40, 200)
	d.set("dets", d.boxes(n, 4, 16))
	d.set("scores", d.operand(n))
	d.set("iou_threshold", pick(d, 0.1, 0.3, 0.7))
}

func (d *draw) regions() {
	side := d.upTo(8, 20, 40)
	d.set("input", d.operand(1, d.upTo(4, 8, 32), side, side))
	d.set("rois", d.boxes(d.between(1, 4), 5, side))
	d.set("spatial_scale", pick(d, 1, 0.5))
	d.set("pooled_height", d.between(1, 4))
	d.set("pooled_width", d.between(1, 4))
	d.set("sampling_ratio", pick(d, -1, 1, 2))
}
