package vulkan

import (
	"math"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// The axes of product.glsl.
const (
	columnAxis = iota
	rowAxis
	batchAxis
)

// Its views. B has the place of the epilogue's input 0.
const (
	productOut = iota
	productA
	productB
)

const productExtras = 4

// A product is a matrix product or a convolution, as product.glsl sees it. The last dimension of its space is the
// depth, which is on no axis.
type product struct {
	*space
	dtype   tensor.DType // of A and B
	program *expr.Program
	params  []tensor.Scalar
	window  *window // nil unless A is the input of a convolution
}

func (p *product) depth() int { return p.sizes[len(p.sizes)-1] }

// work returns how many float32 multiply-adds take as long as one result. Most GPUs are far slower at 64 bits.
func (p *product) work() int {
	const slowdown = 16
	if p.dtype.Wide() == tensor.Float32 {
		return p.depth()
	}
	return slowdown * p.depth()
}

// depthStride returns the stride of A or B along the depth, or for a window along its channels.
func (p *product) depthStride(side int) int {
	if side == productA && p.window != nil {
		return p.window.in.Strides[1]
	}
	return p.views[side].stride(len(p.sizes) - 1)
}

// axisOf returns the axis that counts the lines of A or B.
func axisOf(side int) int { return flag(side == productA) }

// newProduct returns a product with no axes. The function spread gives the strides in the space, of a and b aside, for
// those of an operand that has the output's sizes.
func newProduct(sizes []int, a, b, out *backend.Operand, e *backend.Epilogue, spread func([]int) []int) *product {
	p := &product{space: newSpace(sizes), dtype: a.DType, program: e.Program, params: e.Params}
	p.add(out, true)
	p.add(a, false)
	p.add(b, false)
	if p.program == nil {
		p.program = expr.Copy(a.DType.Wide(), out.DType)
	} else {
		p.addInputs(&backend.Map{In: e.In[1:]})
	}
	for i := range p.views {
		if i != productA && i != productB {
			p.views[i].strides = spread(p.views[i].strides)
		}
	}
	return p
}

// join adds a dimension to an axis as its slowest, or makes the slowest longer if all views allow that.
func (p *product) join(axis, dim int) {
	dims := p.axes[axis]
	if p.sizes[dim] == 1 {
		return
	}
	if len(dims) > 0 {
		last := dims[len(dims)-1]
		if !slices.ContainsFunc(p.views, func(v view) bool { return v.stride(dim) != v.stride(last)*p.sizes[last] }) {
			p.sizes[last], p.sizes[dim] = p.sizes[last]*p.sizes[dim], 1
			return
		}
	}
	p.axes[axis] = append(dims, dim)
}

// atLeast gives an axis a dimension, of size 1, if it has none.
func (p *product) atLeast(axis, dim int) {
	if len(p.axes[axis]) == 0 {
		p.axes[axis] = append(p.axes[axis], dim)
	}
}

// takes reports whether the device can multiply a dtype over a depth, and pass the result through an epilogue.
func (d *Device) takes(dtype tensor.DType, depth int, e *backend.Epilogue) bool {
	return d.computes(dtype) && depth <= min(d.maxDepth()*maxParts, math.MaxInt32/2) &&
		(e.Program == nil || d.accepts(e, productB))
}

// multiply runs a product.
func (d *Device) multiply(p *product) error {
	d = d.sizedFor(p)
	k := d.kernelFor(p)
	results := d.maxMadds / p.work()
	if k.method == cooperative {
		results *= matrixSpeedup
	}
	if k.parts > 1 || factsOf(p.program).double && p.dtype != tensor.Float64 {
		return d.inPieces(p, k, min(results, d.maxItems/4/k.parts), d.multiplyApart) // which bounds scratch memory
	}
	return d.inPieces(p, k, min(results, d.maxItems), d.dispatch)
}

// inPieces calls f for pieces of a product that each have about that many results, and fit in a grid. None is
// less than a tile, so packets stay aligned.
func (d *Device) inPieces(p *product, k kernel, results int, f func(*product, kernel) error) error {
	columns := max(results/min(k.rows, p.count(rowAxis)), k.columns)
	return p.pieces(columnAxis, min(columns, maxGroups/maxBand*k.columns), func(int) error {
		rows := min(max(results/p.count(columnAxis), k.rows), maxGroups*k.rows)
		return p.pieces(rowAxis, rows, func(first int) error {
			if p.window != nil {
				p.window.firstRow = first
			}
			most := min(results/p.count(columnAxis)/p.count(rowAxis), maxGroups/k.parts)
			return p.pieces(batchAxis, most, func(int) error { return f(p, k) })
		})
	})
}

// dispatch runs a piece of a product that fits in one grid.
func (d *Device) dispatch(p *product, k kernel) error {
	if k.method == vector {
		return d.multiplyVector(p, k)
	}
	return d.multiplyTiles(p, k)
}

// multiplyApart stores the sums of each part of the depth, and then adds those up and applies the epilogue.
func (d *Device) multiplyApart(p *product, k kernel) error {
	wide, n := p.dtype.Wide(), p.total()
	memory, err := d.scratch((k.parts + 1) * n * wide.Size())
	if err != nil {
		return err
	}
	defer d.release(memory)
	stored := func(start, rows int) view {
		slice := block{memory.Slice(int64(start*n*wide.Size()), int64(rows*n*wide.Size()))}
		return p.dense(&slice, wide.Size(), columnAxis, rowAxis, batchAxis)
	}
	first := *p
	first.space = p.with(stored(0, k.parts), p.views[productA], p.views[productB])
	defer first.free()
	first.program, first.params = expr.Copy(wide, wide), nil
	if err := d.dispatch(&first, k); err != nil {
		return err
	}
	err = d.Reduce(&backend.Reduce{
		Map: backend.Map{Program: first.program, In: []backend.Operand{
			{Block: memory, DType: wide, Sizes: []int{n, k.parts}, Strides: []int{1, n}},
		}},
		Kept: 1,
		Out:  backend.Operand{Block: memory, DType: wide, Offset: k.parts * n, Sizes: []int{n}, Strides: []int{1}},
	})
	if err != nil {
		return err
	}
	last := p.with(p.views[productOut], stored(k.parts, 1).asInput())
	defer last.free()
	last.views = append(last.views, p.views[productB+1:]...)
	last.axes = [3][]int{slices.Concat(last.axes[:]...)}
	return d.pointwise(last, p.program, p.params)
}

// lanesFor plans the epilogue of a product, and returns the axis along which its lanes lie.
func (d *Device) lanesFor(p *product, most int) (plan lanePlan, axis int) {
	plan = lanePlan{program: p.program, inputs: productB, extras: productExtras, computed: true}
	if p.total() > d.small {
		axis = p.fastAxis(&p.views[productOut])
	}
	plan.choose(d, p.space, axis, p.views[:productA])
	plan.lanes = min(plan.lanes, most)
	if plan.lanes == 1 {
		plan.spread = false
		clear(plan.access[:len(p.views)])
	}
	plan.access[productA], plan.access[productB] = eachLane, eachLane
	return plan, axis
}

// launchProduct starts a launch with the arguments and constants of product.glsl, up to GRID.
func (d *Device) launchProduct(p *product, plan *lanePlan, axis int) *launch {
	long := p.window != nil && tensor.Span(p.window.in.Sizes, p.window.in.Strides) >= math.MaxInt32
	if long { // a stride of the depth, which no axis has, that makes the space long
		p.views[productA].strides[convDepth] = math.MaxInt32
	}
	l := d.launchOver(p.space)
	l.job.Cost += int64(p.total()) * int64(p.work()) / maddsPerCost
	l.extra(p.depth(), 0)
	l.extra64(uint64(p.depthStride(productA)))
	l.extra64(uint64(p.depthStride(productB)))
	l.specialize(plan.lanes, flag(plan.spread), axis, int(p.dtype), p.dtype.Size())
	return l
}

// runProduct ends a launch with the epilogue.
func runProduct(l *launch, p *product, plan *lanePlan, module string, grid [3]uint32) error {
	plan.finish(l, p.space, p.params)
	return plan.run(l, module, grid, plan.evaluateAndStore, byte(plan.extras))
}
