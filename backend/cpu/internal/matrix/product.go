package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/micro"
	"github.com/aten/aten/backend/cpu/internal/parallel"
)

// MatMul runs a job.
func MatMul(job *backend.MatMul, limit parallel.Limit) {
	c := hire(limit)
	defer c.dismiss()
	p := &c.product
	p.crew = c
	p.orient(job)
	p.chooseMethod()
	if c.deep.suits(p) {
		c.deep.run()
		return
	}
	threads := p.divide()
	c.run(threads, ceilDiv(p.batch, p.together)*p.items(), p, p.colCut.parts > 1)
}

// A method is a way to read the right operand.
type method int

const (
	prepacked method = iota // as Pack left it
	packing                 // from a packed copy of each slice
	direct                  // where it lies
	dotting                 // where it lies, down its columns
)

// A product is a MatMul job, or its transpose, divided into items.
type product struct {
	crew *crew
	target
	grid

	a, b           *backend.Operand
	aPlane, bPlane plane
	m, depth, n    int
	batchSizes     []int // of the dimensions that have not become rows
	batch          int

	method   method
	paired   bool // the depth counts pairs of bfloat16
	copyLeft bool
	slice    int // of the depth
	maxCols  int // in an item

	rowCut   cut
	together int  // products in an item
	oneTile  bool // does a whole product, with nothing before or after
}

// orient decides which way round to multiply, and makes rows of the batch dimensions that allow it.
func (p *product) orient(job *backend.MatMul) {
	out := &job.Out
	rows, cols := len(out.Sizes)-2, len(out.Sizes)-1
	p.a, p.b, p.depth, p.batchSizes = &job.A, &job.B, job.A.Sizes[cols], out.Sizes[:rows]
	m, n := out.Sizes[rows], out.Sizes[cols]
	narrow := n <= fewRows && m > 2*fewRows && (job.A.Strides[rows] == 1 || p.depth >= 64)
	columnMajor := out.Strides[rows] == 1 && out.Strides[cols] > 1 && min(m, n) > fewRows
	if !job.B.Packed && (narrow || columnMajor) {
		p.a, p.b, rows, cols, m, n = p.b, p.a, cols, rows, n, m
	}
	p.aPlane, p.bPlane = plane{rows, cols}, plane{rows, cols}
	p.init(micro.ForColumns(job.A.DType, n), out, &job.Epilogue, plane{rows, cols})

	for d := len(p.batchSizes) - 1; d >= 0; d-- {
		if size := p.batchSizes[d]; size > 1 {
			if !p.b.Packed && p.b.Strides[d] != 0 {
				break
			}
			if m == 1 {
				p.rows, p.aPlane.rows = d, d
			} else if !p.continues(d, m) || !continues(p.a, d, p.rows, m) {
				break
			}
			m *= size
		}
		p.batchSizes = p.batchSizes[:d]
	}
	p.m, p.n, p.batch = m, n, 1
	for _, size := range p.batchSizes {
		p.batch *= size
	}
}

func (p *product) chooseMethod() {
	const (
		small   = 32 << 10 // bytes that stay in the level-1 cache whatever their layout
		longRow = 1 << 10  // bytes from which walking down a panel defeats the hardware's prefetching
		wide    = 4096     // columns
	)
	k, step := p.k, p.a.Strides[p.aPlane.cols]
	if p.paired = pairable(k, p.depth) && (p.b.Packed || p.m > fewRows && step == 1); p.paired {
		p.depth /= 2
	}
	p.method, p.slice, p.maxCols = prepacked, evenly(p.depth, maxDepth), wide
	if !p.b.Packed {
		switch b := p.bPlane.of(p.b, nil); {
		case p.m <= fewRows && dottable(k, b, p.depth):
			p.method, p.slice = dotting, min(p.depth, maxDepth*max(k.Lanes/p.m, 4))
		case p.paired || !readable(k, b, p.n):
			p.method = packing
		case p.slice*b.Row <= small:
			p.method = direct
		case p.m > 2*fewRows:
			p.method = packing
		case b.Row >= longRow:
			p.method, p.slice = direct, min(p.depth, 16)
		default:
			p.method = direct
		}
	}
	p.copyLeft = p.a.DType != k.DType && !p.paired ||
		step != 1 && (p.paired || p.method == dotting || p.slice*step*k.Size > small)
	if bytes := p.slice * k.Size; p.method == dotting {
		p.maxCols = 16 * blockBytes / bytes
	} else if p.m == 1 && p.method == prepacked {
		p.maxCols = 2 * micro.TileRows * k.Width // nothing is used twice, so there is no block to keep in cache
	} else if p.n*bytes > blockBytes {
		if p.maxCols = blockBytes / bytes; p.copyLeft {
			p.maxCols *= 2
		}
	}
	p.maxCols = min(p.maxCols, wide)
}

// streams reports whether the product takes as long as reading its right operand.
func (p *product) streams() bool {
	return p.method == direct && p.m <= 2*fewRows || p.method == prepacked && p.m == 1
}

// pairable reports whether a product of some depth can take its operands in pairs.
func pairable(k *micro.Kernels, depth int) bool { return k.HasPairs && depth%2 == 0 }

// divide cuts the work into items, and returns how many threads it is worth.
func (p *product) divide() (threads int) {
	k := p.k
	work := p.m*p.depth*max(p.n, k.Lanes) + trafficCost*(p.depth*(p.m+p.n)+p.m*p.n) + grain/64
	threads = p.crew.limit.Threads(p.batch*work, grain)
	p.colCut, p.columnsOuter, p.together = newCut(p.n, k.Width, p.maxCols), false, 1
	maxRows, leastRows := 512, 4*micro.TileRows
	if p.method == packing {
		maxRows, leastRows = 2048, 512 // each part of the rows packs afresh
	}
	leastCols := k.Width
	if p.copyLeft {
		leastCols = 256 // each part of the columns copies afresh
	}
	if !p.inPlace || p.copyLeft {
		maxRows = min(maxRows, 4*blockBytes/(max(p.colCut.longest(), p.slice)*k.Size))
	}
	p.rowCut = newCut(p.m, micro.TileRows, maxRows)
	if p.batch >= 4*threads || p.batch%threads == 0 {
		if p.batch > 1 {
			p.together = ceilDiv(grain, work)
		}
	} else if p.streams() && p.colCut.units() >= threads {
		p.colCut.share(threads, p.n) // long runs stream best
	} else if !p.shareColumns(max(p.m-leastRows, p.m/4), threads, leastCols) {
		p.rowCut.share(threads, leastRows)
	}
	p.rowParts = p.rowCut.parts
	p.oneTile = p.together > 1 && p.items() == 1 && p.n <= k.Width && p.slice == p.depth && p.method == direct &&
		p.a.DType == k.DType && !p.copyLeft && p.inPlace && p.epilogue.Program == nil
	return threads
}

// Do implements [parallel.Task].
func (p *product) Do(seat, item int) {
	w, first := p.crew.workers[seat], 0
	if p.batch > 1 {
		first, item = item/p.items()*p.together, item%p.items()
	}
	rowPart, colPart := p.locate(item)
	row, rows := p.rowCut.part(rowPart)
	col, cols := p.colCut.part(colPart)
	for i, end := first, min(first+p.together, p.batch); i < end; i++ {
		origin := w.sink.moveTo(&p.target)
		for d, rest := len(p.batchSizes)-1, i; rest > 0; d-- {
			origin[d], rest = rest%p.batchSizes[d], rest/p.batchSizes[d]
		}
		a, b := p.operands(origin)
		origin[p.rows], origin[p.cols] = row, col
		w.sink.open(rows, cols)
		p.multiply(w, a.From(row, 0), b.From(0, col), col, p.depth)
		if inner := len(p.batchSizes) - 1; p.oneTile && i+1 < end {
			n := min(end-i, p.batchSizes[inner]-origin[inner]) - 1
			p.repeat(&w.tile, inner, n)
			i += n
		}
	}
}

// repeat runs the tile of a whole product again for the next n along a dimension of the batch.
func (p *product) repeat(t *micro.Tile, dim, n int) {
	t.Row, t.Col, t.Rows = 0, 0, p.m
	for range n {
		t.A = unsafe.Add(t.A, p.a.Strides[dim]*p.k.Size)
		t.B = unsafe.Add(t.B, p.b.Strides[dim]*p.k.Size)
		t.C = unsafe.Add(t.C, p.out.Strides[dim]*p.k.Size)
		p.k.Run(t)
	}
}

// operands returns the matrices at a place in the batch. The right one is empty if it was packed.
func (p *product) operands(origin []int) (a, b micro.Matrix) {
	if a = p.aPlane.of(p.a, origin); p.method != prepacked {
		b = p.bPlane.of(p.b, origin)
	}
	if p.paired {
		return pairsOf(a.Transposed()).Transposed(), pairsOf(b)
	}
	return a, b
}

// multiply fills the box of the worker's sink, which starts at a column, with sums of so many terms.
func (p *product) multiply(w *worker, a, b micro.Matrix, col, terms int) {
	k, s := p.k, &w.sink
	if p.method == dotting {
		clearRows(s.sums, s.rows, s.cols)
	}
	for from := 0; from < terms; from += p.slice {
		depth := min(p.slice, terms-from)
		left, first, last := a.From(0, from), from == 0, from+depth == terms
		if p.copyLeft {
			copied := w.left.matrix(k, s.rows, depth)
			if p.paired {
				micro.Pair(copied.Transposed(), left.Transposed(), depth, s.rows)
			} else {
				micro.Copy(copied, left, s.rows, depth)
			}
			left = copied
		}
		setLeft(&w.tile, left, depth)
		switch p.method {
		case prepacked:
			right := packedIn(k, p.b.Block, p.b.DType, 0, p.depth, p.n)
			if right.paired = p.paired; p.paired {
				right.dtype = k.DType
			}
			w.sweep(place{&right, from, col}, first, last)
		case packing:
			right := w.right.pack(k, b.From(from, 0), depth, s.cols, p.paired)
			w.sweep(right.start(), first, last)
		case direct:
			right := panelsIn(b)
			w.sweep(right.start().below(from), first, last)
		case dotting:
			addDots(k, s.sums, left, b.From(from, 0), s.rows, depth, s.cols)
		}
	}
	if p.method == dotting {
		if len(s.links) > 0 {
			s.aim(&w.tile, false, true)
			runAcross(k, &w.tile, s.rows, s.cols)
		}
		s.flush()
	}
}
