package vulkan

import (
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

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

// multiplyTiles dispatches product.comp.
func (d *Device) multiplyTiles(p *product, k kernel) error {
	general := p.total() <= d.small && max(k.walks[0], k.walks[1]) == eachAlong
	plan, axis := d.lanesFor(p, 8)
	pack := k.pack(p.dtype)
	rounds, cells := k.layout()
	l := d.launchProduct(p, &plan, axis)
	grid := k.cover(l, p)
	if p.window != nil {
		plan.extras = p.window.describe(l, general)
	} else {
		l.specialize(0, 0)
	}
	fit := flag(p.depth()%k.stretch != 0) + flag(p.depth()%pack != 0) // as in product.comp
	if general {
		fit = 2
	}
	l.group, l.subgroupSize = k.invocations(), k.subgroup
	l.specialize(k.stretch, k.down, k.across, k.slices, k.buffers, k.ahead, rounds, cells, pack)
	l.specialize(int(k.walks[0]), int(k.walks[1]), fit)
	l.specialize(flag(p.window != nil), flag(!general && p.window != nil && p.window.channels%pack == 0))
	l.specialize(k.m, k.n, k.k)
	plan.finish(l, p.space, p.params)
	loop := "accumulateOverlapping"
	if k.ahead == 0 {
		loop = "accumulatePlainly"
	}
	return plan.run(l, k.module(p.dtype), grid, func(linker *spirv.Linker) {
		linker.Define("accumulate").Call(loop)
		plan.evaluateAndStore(linker)
	}, byte(plan.extras), byte(min(k.ahead, 1)))
}

// module returns the variant of product.comp for a dtype.
func (k *kernel) module(dtype tensor.DType) string {
	switch {
	case k.method == cooperative && dtype == tensor.Float16:
		return "product.f16"
	case k.method == cooperative:
		return "product.bf16"
	case dtype == tensor.Float64:
		return "product.f64"
	case dtype.IsFloat():
		return "product.f32"
	}
	return "product.i64"
}

// pack returns the elements in a packet.
func (k *kernel) pack(dtype tensor.DType) int {
	if k.method == cooperative {
		return 8
	}
	return min(4, packetBytes/dtype.Size())
}

// layout returns the rounds in which the sums pass through shared memory, and the cells of it that the kernel needs.
// Shared memory limits how many work groups run at once, so the sums get no more than the operands have, unless that
// would leave invocations idle.
func (k *kernel) layout() (rounds, cells int) {
	operands, fewest := k.stretch/4*(k.rows+k.columns+2*max(32/k.stretch, 1)), 8
	if k.method == cooperative {
		operands, fewest = 0, k.m
		for side, lines := range [...]int{k.rows, k.columns} {
			if k.walks[side] == wholeAcross {
				operands += k.stretch * (lines/8 | 1)
			} else {
				operands += lines * (k.stretch/8 | 1)
			}
		}
	}
	operands *= k.buffers
	fewest = max(fewest, 4*k.invocations()/k.columns/k.slices)
	rows, perRow := k.rows, k.slices*(k.columns/4+1)
	for rows > fewest && rows*perRow > operands {
		rows /= 2
	}
	return k.rows / rows, max(operands, rows*perRow)
}
