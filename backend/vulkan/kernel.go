package vulkan

import (
	"math"
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/tensor"
)

const (
	maxBand   = 16 // tiles down a band of grid.glsl
	maxParts  = 1 << 15
	maxGroups = 65535 // along each axis of a grid, on every device
)

// A method is a shader that multiplies, with its core.
type method uint8

const (
	scalar      method = iota // product.comp with core_scalar.glsl
	cooperative               // product.comp with core_matrix.glsl
	flexible                  // flexible.comp
	vector                    // vector.comp, of whose shape only the product of down, across and slices counts
)

// A blocking is a method with the constants of the same names in blocking.glsl, which are powers of two.
type blocking struct {
	method                 method
	rows, columns, stretch int
	down, across, slices   int
	buffers, ahead         int
	late                   bool
}

// A core is the shape of the cooperative matrices that a kernel multiplies, and the size of subgroup that does. It is
// zero for a kernel that uses none.
type core struct{ m, n, k, subgroup int }

// A kernel is a way to run a product.
type kernel struct {
	blocking
	core
	walks       [2]walk // over A and B
	parts, span int     // of the depth, and the depth of each
}

func (k *kernel) cooperative() bool { return k.method == cooperative || k.method == flexible }
func (k *kernel) invocations() int  { return k.down * k.across * k.slices * max(k.subgroup, 1) }

// matrixTuning holds what products are shaped by.
type matrixTuning struct {
	cores      map[tensor.DType]core
	choices    []choice
	processors int
	fewToCopy  int // multiplications below which an operand is never copied first
	maxKeys    int // of an attention
	keysAhead  int // see attend_one.comp
	tile       [3]int
	parts      int // if not 0, what the depth is cut into
}

var components = map[api.Component]tensor.DType{
	api.ComponentFloat16: tensor.Float16, api.ComponentBFloat16: tensor.BFloat16,
}

func matrixTuningFor(info *api.Info) *matrixTuning {
	t := &matrixTuning{
		cores: map[tensor.DType]core{}, choices: hardwareChoices, processors: 32, fewToCopy: 1 << 28,
		maxKeys: 1 << 24, keysAhead: 8,
	}
	if info.Kind == api.Software {
		t.choices, t.processors, t.maxKeys, t.keysAhead = softwareChoices, 1, 1024, 1
	} else if info.Limits.Processors > 0 {
		t.processors = int(info.Limits.Processors)
	}
	for _, s := range info.Matrices {
		dtype, c := components[s.Input], core{int(s.M), int(s.N), int(s.K), int(info.Limits.SubgroupSize)}
		suits := 16%c.m+16%c.n+16%c.k == 0 && min(c.m, c.n, c.k) >= 8 && s.Sum == api.ComponentFloat32
		if best := t.cores[dtype]; suits && dtype != 0 && info.Features.Has(api.SubgroupSizeControl) &&
			c.m*c.n*c.k > best.m*best.n*best.k {
			t.cores[dtype] = c
		}
	}
	return t
}

// maxDepth returns the most depth that one work group goes along.
func (d *Device) maxDepth() int { return 128 * d.maxSteps }

// fit completes a kernel for a product, and reports whether the device can run it.
func (d *Device) fit(k *kernel, p *product) bool {
	if k.cooperative() {
		if k.core = d.matrix.cores[p.dtype]; k.subgroup == 0 {
			return false
		}
	}
	if k.method == cooperative && max(k.rows/k.down/k.m, k.columns/k.across/k.n) > 4 {
		return false
	}
	limits := &d.info.Limits
	if k.invocations() > int(min(limits.Invocations, limits.GroupSize[0])) {
		return false
	}
	if k.method == vector {
		w, ok := p.vectorWalk()
		k.walks[1] = w
		return ok && p.total() > d.small/64 && (w == wholeAlong) == (k.across == 1)
	}
	k.walks = [2]walk{eachAlong, eachAlong}
	if p.total() > d.small {
		k.walks = [2]walk{p.walkFor(productA, k.pack(p.dtype)), p.walkFor(productB, k.pack(p.dtype))}
	}
	if k.method == flexible && !d.flexes(k, p) {
		return false
	}
	rounds, _ := k.layout(p.dtype, limits)
	return rounds > 0
}

// flexes reports whether flexible.comp can run a product.
func (d *Device) flexes(k *kernel, p *product) bool {
	if p.window != nil || max(k.walks[0], k.walks[1]) > wholeAcross || p.long() ||
		len(p.axes[rowAxis])+len(p.axes[columnAxis]) > 2 {
		return false
	}
	return d.offersFlexible(p.dtype, k.invocations(), k.rows, k.columns, k.stretch)
}

// offersFlexible reports whether a work group of that size can multiply flexible matrices of a dtype and a shape.
func (d *Device) offersFlexible(dtype tensor.DType, invocations, m, n, k int) bool {
	return slices.ContainsFunc(d.info.FlexibleMatrices, func(s api.MatrixShape) bool {
		return components[s.Input] == dtype && s.Sum == api.ComponentFloat32 && int(s.Invocations) == invocations &&
			m%int(s.M)+n%int(s.N)+k%int(s.K) == 0
	})
}

// cut divides a depth into about that many parts, each of whole stretches.
func (k *kernel) cut(depth, parts int) {
	k.span = ceilDiv(ceilDiv(depth, parts), k.stretch) * k.stretch
	k.parts = ceilDiv(depth, k.span)
}

// kernelFor returns the kernel that is likely to run a product soonest.
func (d *Device) kernelFor(p *product) kernel {
	fewest := max(ceilDiv(p.depth(), d.maxDepth()), d.matrix.parts)
	best, soonest := kernel{blocking: plainest}, math.Inf(1)
	for i := range d.matrix.choices {
		c := &d.matrix.choices[i]
		k := kernel{blocking: c.blocking}
		if p.dtype.Wide() != tensor.Float32 || !d.fit(&k, p) {
			continue
		}
		if k.cut(p.depth(), fewest); c.estimate(&k, p, d.matrix.processors) < soonest {
			best, soonest = k, c.estimate(&k, p, d.matrix.processors)
		}
	}
	if best.parts == 0 {
		d.fit(&best, p)
		best.cut(p.depth(), fewest)
	}
	return best
}

// cover adds the constants and the extra of grid.glsl to a launch, and returns its grid.
func (k *kernel) cover(l *launch, p *product) [3]uint32 {
	down, across := ceilDiv(p.count(rowAxis), k.rows), ceilDiv(p.count(columnAxis), k.columns)
	band := min(ceilPow2(down), maxBand)
	if k.cooperative() {
		l.job.Cost /= 4
	}
	l.extra(log2(band)|k.parts<<8, k.span)
	l.specialize(k.rows, k.columns, flag(k.parts > 1))
	return [3]uint32{uint32(across * band), uint32(ceilDiv(down, band)), uint32(p.count(batchAxis) * k.parts)}
}
