package matrix

// ceilDiv returns a/b rounded up, and at least 1.
func ceilDiv(a, b int) int {
	if a <= b {
		return 1
	}
	return (a + b - 1) / b
}

func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// evenly returns the size of the pieces when n is cut into as few as may be, of about equal size, none above limit.
func evenly(n, limit int) int {
	if n <= limit {
		return n
	}
	return ceilDiv(n, ceilDiv(n, limit))
}

// A cut divides a length into parts of about equal size, at multiples of a unit.
type cut struct{ length, unit, parts int }

// newCut returns the cut into the fewest parts of at most limit, or else of one unit.
func newCut(length, unit, limit int) cut {
	if length <= limit {
		return cut{length, unit, 1}
	}
	return cut{length, unit, ceilDiv(ceilDiv(length, unit), max(limit/unit, 1))}
}

func (c cut) units() int { return ceilDiv(c.length, c.unit) }

// share cuts finer, so that each thread has the same number of parts: a few, if they need not be shorter than least.
func (c *cut) share(threads, least int) {
	const few = 8
	each := max(min(few, c.length/(threads*least)), ceilDiv(c.parts, threads))
	c.parts = min(each*threads, c.units())
}

// part returns where part i starts, and its length.
func (c cut) part(i int) (start, length int) {
	if c.parts == 1 {
		return 0, c.length
	}
	units := c.units()
	start = i * units / c.parts * c.unit
	return start, min((i+1)*units/c.parts*c.unit, c.length) - start
}

// longest returns a bound on the length of the parts.
func (c cut) longest() int { return min(ceilDiv(c.units(), c.parts)*c.unit, c.length) }

// A grid numbers the items of a result that is cut both ways. A thread takes consecutive items,
// so the outer direction is the one along which the threads share least.
type grid struct {
	rowParts     int
	colCut       cut
	columnsOuter bool
}

func (g *grid) items() int { return g.rowParts * g.colCut.parts }

func (g *grid) locate(item int) (rowPart, colPart int) {
	switch {
	case item == 0:
		return 0, 0
	case g.columnsOuter:
		return item % g.rowParts, item / g.rowParts
	}
	return item / g.colCut.parts, item % g.colCut.parts
}

// shareColumns gives the threads columns of their own if there are more columns than rows, and reports
// whether that balances the work. If not, they share the rows of those parts. See [cut.share] for least.
func (g *grid) shareColumns(rows, threads, least int) bool {
	if g.colCut.length <= rows {
		return false
	}
	g.colCut.share(threads, least)
	units := g.colCut.units()
	g.columnsOuter = units%threads == 0 || units >= 8*threads
	return g.columnsOuter
}
