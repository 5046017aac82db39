package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/tensor"
)

const (
	maxBand  = 16 // tiles down a band of grid.glsl
	maxParts = 1 << 15
)

// A blocking is a shape of product.comp, whose constants have the same names. All are powers of two.
type blocking struct {
	rows, columns, stretch int
	down, across, slices   int
	buffers, ahead         int
	late                   bool
}

// A core is the shape of the cooperative matrices that a kernel multiplies, and the size of subgroup that does. It is
// zero for a kernel that uses none.
type core struct{ m, n, k, subgroup int }

func (c core) cooperative() bool { return c.subgroup != 0 }

// A kernel is a way to run a product.
type kernel struct {
	blocking
	core
	parts, span int // of the depth, and the depth of each
}

func (k *kernel) invocations() int { return k.down * k.across * k.slices * max(k.subgroup, 1) }

// maxDepth returns the most depth that one work group goes along.
func (d *Device) maxDepth() int { return 128 * d.maxSteps }

// coreFor returns the device's cooperative matrices of a dtype, if it has any that suit.
func (d *Device) coreFor(dtype tensor.DType) (best core) {
	input := map[tensor.DType]api.Component{
		tensor.Float16: api.ComponentFloat16, tensor.BFloat16: api.ComponentBFloat16,
	}[dtype]
	if !d.info.Features.Has(api.SubgroupSizeControl) {
		return best
	}
	for _, s := range d.info.Matrices {
		c := core{int(s.M), int(s.N), int(s.K), int(d.info.Limits.SubgroupSize)}
		suits := 16%c.m+16%c.n+16%c.k == 0 && min(c.m, c.n, c.k) >= 8
		if s.Input == input && s.Sum == api.ComponentFloat32 && suits && c.m*c.n*c.k > best.m*best.n*best.k {
			best = c
		}
	}
	return best
}

func (d *Device) kernelFor(p *product) kernel {
	k := kernel{blocking: blocking{32, 32, 8, 8, 8, 1, 1, 0, false}, core: d.coreFor(p.dtype)}
	if k.cooperative() {
		k.blocking = blocking{32, 32, 16, 2, 2, 1, 1, 0, false}
	}
	k.span = d.maxDepth()
	k.parts = ceilDiv(p.depth(), k.span)
	return k
}
