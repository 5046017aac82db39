package vulkan

// A walk is the way in which product.comp goes over an operand.
type walk int

const (
	wholeAlong  walk = iota // in packets that lie along the depth
	wholeAcross             // in packets that lie across the lines
	eachAlong               // an element at a time, with neighbouring invocations along the depth
	eachAcross              // or across the lines
)

// aligned reports whether the elements at the start of A's or B's packets lie at multiples of their size, if the
// packets run along a dimension.
func (p *product) aligned(side, along, pack int) bool {
	v := &p.views[side]
	for dim, stride := range v.strides {
		if dim != along && p.sizes[dim] > 1 && stride%pack != 0 {
			return false
		}
	}
	return v.address%uint64(pack*v.size) == 0
}

// walkFor returns the best walk over A or B, in packets of that many elements.
func (p *product) walkFor(side, pack int) walk {
	v, axis, step := &p.views[side], axisOf(side), p.depthStride(side)
	whole := step == 1 && p.aligned(side, len(p.sizes)-1, pack)
	between := v.stride(p.axes[axis][0])
	if w := p.window; side == productA && w != nil {
		between = w.in.Strides[4]
		whole = whole && w.channels%pack == 0 && w.aligned(pack)
	}
	switch {
	case whole:
		return wholeAlong
	case pack >= 4 && p.accessFor(v, axis, pack) == packed:
		return wholeAcross
	case p.count(axis) > 1 && between != 0 && between < step:
		return eachAcross
	}
	return eachAlong
}

// A walker finds the walks over a product, and remembers the last.
type walker struct {
	product *product
	general bool // all small products take the same walks, and so share pipelines
	pack    int
	last    [2]walk
}

func (w *walker) walks(pack int) [2]walk {
	if w.general {
		return [2]walk{eachAlong, eachAlong}
	}
	if pack != w.pack {
		w.pack, w.last = pack, [2]walk{w.product.walkFor(productA, pack), w.product.walkFor(productB, pack)}
	}
	return w.last
}
