package vulkan

import (
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

// The fits of product.comp.
const (
	evenFit = iota
	packedFit
	raggedFit
)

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
	fit := evenFit
	if general || p.depth()%pack != 0 {
		fit = raggedFit
	} else if p.depth()%k.stretch != 0 {
		fit = packedFit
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

// cellBytes returns the size of a cell of shared memory, which holds four sums.
func cellBytes(dtype tensor.DType) int {
	if dtype.Wide() == tensor.Float32 {
		return 4 * 4
	}
	return 4 * 8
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
