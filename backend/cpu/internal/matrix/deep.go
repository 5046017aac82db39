package matrix

import "github.com/aten/aten/backend/cpu/internal/micro"

// A deep is a product with long sums and too few results to share out. An item is a part of every sum.
type deep struct {
	*product
	depthCut cut
	partials buffer
	sums     micro.Matrix // the rows of each part in turn
}

// suits reports whether p is deep, and if so cuts it. The cut depends on the shape alone.
func (d *deep) suits(p *product) bool {
	const maxResults, maxRows, leastDepth, maxParts = 4096, 512, 1024, 64
	if p.depth < 2*leastDepth || p.batch > 1 || p.m*p.n > maxResults || p.m > maxRows || p.n > p.maxCols ||
		p.method == prepacked || p.method == dotting && p.n >= p.k.Width {
		return false
	}
	parts := min(p.depth/leastDepth, p.depth*(p.m*p.n+trafficCost*(p.m+p.n))/grain, maxParts) &^ 1
	d.product, d.depthCut = p, cut{p.depth, 64, parts}
	return parts > 0
}

func (d *deep) run() {
	k, parts := d.k, d.depthCut.parts
	d.sums = d.partials.matrix(k, parts*d.m, d.n)
	d.crew.run(d.crew.limit.Threads(parts, 1), parts, d, false)

	w := d.crew.workers[0]
	w.sink.moveTo(&d.target)
	w.sink.open(d.m, d.n)
	setLeft(&w.tile, d.sums, parts)
	w.tile.Mode, w.tile.AStep = micro.Weighted, d.m*d.sums.Row
	one := w.ones(k)
	w.sweep(one.start(), true, true)
}

// Do implements [parallel.Task].
func (d *deep) Do(seat, item int) {
	w := d.crew.workers[seat]
	from, depth := d.depthCut.part(item)
	a, b := d.operands(nil)
	w.sink.openPlain(d.k, d.sums.From(item*d.m, 0), d.m, d.n)
	d.multiply(w, a.From(0, from), b.From(from, 0), 0, depth)
}
