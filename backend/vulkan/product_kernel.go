package vulkan

import (
	"math"

	"github.com/aten/aten/api"
	"github.com/aten/aten/tensor"
)

const (
	maxBand    = 16 // tiles down a band of grid.glsl
	maxParts   = 1 << 15
	maxPackets = 16    // that an invocation of product.comp moves at each step
	fewToCut   = 1024  // depth of a part, below which cutting does not pay
	maxGroups  = 65535 // along each axis of a grid, on every device

	// matrixSpeedup is how many times as fast cooperative matrices multiply, at least.
	matrixSpeedup = 4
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
	packet      int     // the elements that vector.comp loads together
	parts, span int     // of the depth, and the depth of each
}

func (k *kernel) invocations() int { return k.down * k.across * k.slices * max(k.subgroup, 1) }

// maxDepth returns the most depth that one work group goes along.
func (d *Device) maxDepth() int { return 128 * d.maxSteps }

// fit completes a kernel for a product, and reports whether the device can run it.
func (d *Device) fit(k *kernel, w *walker) bool {
	p := w.product
	if k.method == cooperative {
		const most = 4 // matrices of a subgroup, each way
		k.core = d.matrix.cores[p.dtype]
		if k.subgroup == 0 || !d.hasSubgroupsFor(k.invocations()) ||
			max(k.rows/k.down/k.m, k.columns/k.across/k.n) > most {
			return false
		}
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
	return cells*cellBytes(p.dtype) <= int(limits.SharedMemory) && packets <= maxPackets*k.invocations()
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

// fewestParts returns how many parts a product's depth must be cut into. A kernel keeps running sums, whose error grows
// with their length, so a long depth of float32 gets short parts, which a reduction then adds in a tree.
func (d *Device) fewestParts(p *product) int {
	const (
		longDepth, longSpan         = 1 << 14, 2048
		softwareSpan, softwareParts = 512, 8 // parts cost little there
	)
	depth := p.depth()
	fewest := ceilDiv(depth, d.maxDepth())
	switch {
	case p.dtype != tensor.Float32:
		return fewest
	case depth > longDepth:
		return max(fewest, min(ceilDiv(depth, longSpan), maxParts))
	case d.info.Kind == api.Software:
		return max(fewest, min(ceilDiv(depth, softwareSpan), softwareParts))
	}
	return fewest
}

// kernelFor returns the kernel that is likely to run a product soonest.
func (d *Device) kernelFor(p *product) kernel {
	processors, fewest := d.matrix.processors, d.fewestParts(p)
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
// the device has no matrices, and those for its vectors serve float64.
func (d *Device) suits(c *choice, dtype tensor.DType) bool {
	switch {
	case !dtype.IsFloat():
		return false
	case c.method != scalar:
		return c.size == min(dtype.Size(), 4)
	}
	return c.size == dtype.Wide().Size() && d.matrix.cores[dtype].subgroup == 0
}

func (k *kernel) tiles(p *product) int {
	return ceilDiv(p.count(rowAxis), k.rows) * ceilDiv(p.count(columnAxis), k.columns) * p.count(batchAxis)
}

// cover adds the constants and the extra of grid.glsl to a launch, and returns its grid.
func (k *kernel) cover(l *launch, p *product) [3]uint32 {
	down, across := ceilDiv(p.count(rowAxis), k.rows), ceilDiv(p.count(columnAxis), k.columns)
	band := min(ceilPow2(down), maxBand)
	if k.method == cooperative {
		l.job.Cost /= matrixSpeedup
	}
	l.extra(log2(band)|k.parts<<8, k.span)
	l.specialize(k.rows, k.columns, flag(k.parts > 1))
	return [3]uint32{uint32(across * band), uint32(ceilDiv(down, band)), uint32(p.count(batchAxis) * k.parts)}
}
