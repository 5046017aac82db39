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
	fewToCut  = 1024  // depth of a part, below which cutting does not pay
	maxGroups = 65535 // along each axis of a grid, on every device
)

// A method is a shader that multiplies, with its core.
type method uint8

const (
	scalar      method = iota // product.comp with core_scalar.glsl
	cooperative               // product.comp with core_matrix.glsl
	vector                    // vector.comp, of whose shape only the product of down, across and slices counts
)

// A blocking is a method with the constants of the same names in product.comp, which are powers of two.
type blocking struct {
	method                 method
	rows, columns, stretch int
	down, across, slices   int
	buffers, ahead         int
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

func (k *kernel) invocations() int { return k.down * k.across * k.slices * max(k.subgroup, 1) }

// matrixTuning holds what products are shaped by.
type matrixTuning struct {
	cores      [tensor.Float32 + 2]core // by dtype
	choices    []choice
	processors int
	fewToCopy  int // multiplications below which an operand is never copied first
	maxKeys    int // of an attention
	keysAhead  int // see attend_one.comp
}

var components = map[api.Component]tensor.DType{
	api.ComponentFloat16: tensor.Float16, api.ComponentBFloat16: tensor.BFloat16,
}

func matrixTuningFor(info *api.Info) *matrixTuning {
	t := &matrixTuning{
		choices: hardwareChoices, processors: 32, fewToCopy: 1 << 28,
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
func (d *Device) fit(k *kernel, w *walker) bool {
	p := w.product
	if k.method == cooperative {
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
		return p.total() > d.small/64 && k.fitVector(p)
	}
	k.walks = w.walks(k.pack(p.dtype))
	_, cells := k.layout()
	packets := (k.rows + k.columns) * k.stretch / k.pack(p.dtype)
	return cells*packetBytes <= int(limits.SharedMemory) && packets <= 16*k.invocations()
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

// sizedFor returns the device that plans a product. For a tiny one, that is a copy which gives all layouts the same
// plain pipeline, since building another takes as long as a hundred thousand such products.
func (d *Device) sizedFor(p *product) *Device {
	const tinyDepth, tinyWork = 48, 1 << 15
	if d.small > 0 || p.depth() > tinyDepth || p.total() > tinyWork/p.depth() {
		return d
	}
	tiny := *d
	tiny.small, tiny.matrix = tinyWork, &matrixTuning{}
	return &tiny
}

// kernelFor returns the kernel that is likely to run a product soonest.
func (d *Device) kernelFor(p *product) kernel {
	processors, fewest := d.matrix.processors, ceilDiv(p.depth(), d.maxDepth())
	if d.info.Kind == api.Software && p.dtype == tensor.Float32 {
		// Its kernels keep one running sum for each result, whose error grows with its length. Parts cost little there.
		const accurateDepth, spareParts = 512, 8
		fewest = max(fewest, min(ceilDiv(p.depth(), accurateDepth), spareParts))
	}
	best, soonest := kernel{blocking: plainest}, math.Inf(1)
	w := walker{product: p, general: p.total() <= d.small}
	for i := range d.matrix.choices {
		c := &d.matrix.choices[i]
		k := kernel{blocking: c.blocking}
		if !d.suits(c, p.dtype) || !d.fit(&k, &w) {
			continue
		}
		for _, parts := range [...]int{fewest, min(2*processors/k.tiles(p), p.depth()/fewToCut)} {
			if parts >= fewest {
				k.cut(p.depth(), parts)
				if micros := c.estimate(&k, p, processors); micros < soonest {
					best, soonest = k, micros
				}
			}
		}
	}
	if best.parts == 0 {
		d.fit(&best, &w)
		best.cut(p.depth(), fewest)
	}
	return best
}

// suits reports whether a choice is meant for a dtype. Those for float32's tiles also serve the 16-bit floats of which
// the device has no matrices.
func (d *Device) suits(c *choice, dtype tensor.DType) bool {
	if c.method == scalar {
		return dtype.Wide() == tensor.Float32 && d.matrix.cores[dtype].subgroup == 0
	}
	return dtype.Wide() == tensor.Float32 && c.size == dtype.Size()
}

func (k *kernel) tiles(p *product) int {
	return ceilDiv(p.count(rowAxis), k.rows) * ceilDiv(p.count(columnAxis), k.columns) * p.count(batchAxis)
}

// cover adds the constants and the extra of grid.glsl to a launch, and returns its grid.
func (k *kernel) cover(l *launch, p *product) [3]uint32 {
	down, across := ceilDiv(p.count(rowAxis), k.rows), ceilDiv(p.count(columnAxis), k.columns)
	band := min(ceilPow2(down), maxBand)
	if k.method == cooperative {
		l.job.Cost /= 4
	}
	l.extra(log2(band)|k.parts<<8, k.span)
	l.specialize(k.rows, k.columns, flag(k.parts > 1))
	return [3]uint32{uint32(across * band), uint32(ceilDiv(down, band)), uint32(p.count(batchAxis) * k.parts)}
}
