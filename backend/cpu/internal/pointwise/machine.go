package pointwise

import (
	"bytes"
	"math"
	"sync"
	"unsafe"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/block"
	"github.com/aten/aten/backend/cpu/internal/hostmem"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// axes says which two dimensions of a job its blocks span.
type axes struct {
	row, col int  // row is -1 if blocks have one row
	cols     int  // in every block of several rows
	ragged   bool // some such blocks have fewer
}

func axesOf(g *block.Grid) axes { return axes{g.Row, g.Col, g.Cols, g.Cols < g.Sizes[g.Col]} }

// longRow is the length from which a call of a kernel for each row costs less than packing the rows together.
const longRow = 128

// A Machine evaluates a program on one block after another. One goroutine uses it at a time.
//
// It is set up in this order: Add for each input, and then each output; Compile; and Start.
type Machine struct {
	axes     axes
	operands []operand
	layouts  []layout
	plan     *plan

	planes     []vec.Plane // one for each slot
	scratch    []byte      // the memory of the temporary slots: a word for each scalar one, and then the others
	capacity   int         // the most elements in a block
	rows, cols int         // of the last block
	changing   causes      // what differs in every block
	faults     expr.Fault
}

// An operand is an input or an output, with its place in the last block.
type operand struct {
	first    unsafe.Pointer // the element at position 0
	window   int            // the positions that a gather may read
	reach    int            // and those that are in memory
	size     int
	offset   int // of first in its block
	strides  []int
	position int

	tabledRows, tabledCols int // how much of an offsets step's slot is filled
}

var machines = sync.Pool{New: func() any { return new(Machine) }}

// NewMachine returns a machine for the blocks of a grid, which may yet be given any number of rows, or one row
// and fewer columns. The caller frees it with [Machine.Free].
func NewMachine(g *block.Grid) *Machine { return newMachine(axesOf(g)) }

func newMachine(a axes) *Machine {
	m := machines.Get().(*Machine)
	m.axes, m.changing, m.faults = a, everyBlock, 0
	return m
}

// Faults returns the checks that have failed.
func (m *Machine) Faults() expr.Fault { return m.faults }

// Free ends the use of m.
func (m *Machine) Free() {
	for i := range m.operands {
		m.operands[i].first, m.operands[i].strides = nil, nil
	}
	clear(m.planes)
	m.operands, m.planes, m.layouts = m.operands[:0], m.planes[:0], m.layouts[:0]
	machines.Put(m)
}

// Add adds an input or an output.
func (m *Machine) Add(o *backend.Operand) {
	added := m.add(block.Stride(o.Strides, m.axes.row), o.Strides[m.axes.col], o.DType)
	added.offset, added.strides = o.Offset, o.Strides
	if o.Block != nil {
		added.first, added.window, added.reach = hostmem.Address(o), o.Window, math.MaxInt
		if o.Window > 0 {
			added.reach = o.Window
		}
	}
}

// AddBuffer adds an operand that is in the same place for every block, and whose contents may change between them.
func (m *Machine) AddBuffer(p vec.Plane, dtype tensor.DType) {
	m.changing |= inputCause(len(m.operands))
	m.add(p.Row, p.Col, dtype)
	m.planes[len(m.planes)-1].At = p.At
}

func (m *Machine) addTile(t *Tile) {
	added := m.add(block.Stride(t.Strides, m.axes.row), t.Strides[m.axes.col], t.DType)
	added.first, added.reach, added.strides = t.Data, math.MaxInt, t.Strides
}

// addBox adds the part of an operand that starts at some coordinates.
func (m *Machine) addBox(o *backend.Operand, origin []int) {
	m.Add(o)
	added := &m.operands[len(m.operands)-1]
	added.first = unsafe.Add(added.first, block.Position(origin, o.Strides)*added.size)
}

// add adds an operand with the given strides along rows and columns, and no memory yet.
func (m *Machine) add(row, col int, dtype tensor.DType) *operand {
	n, p := len(m.operands), vec.Plane{Row: row, Col: col}
	m.planes, m.layouts = append(m.planes, p), append(m.layouts, m.layoutOf(p))
	m.operands = lengthened(m.operands, n+1)
	o := &m.operands[n] // Free has cleared its pointers
	o.size, o.reach, o.position, o.tabledRows = dtype.Size(), 0, 0, 0
	return o
}

// lengthened returns list with n elements, the new ones holding anything. Unlike slices.Grow, it is inlined.
func lengthened[T any](list []T, n int) []T {
	if n > cap(list) {
		return append(list, make([]T, n-len(list))...)
	}
	return list[:n]
}

func (m *Machine) layoutOf(p vec.Plane) layout {
	oneRow := m.axes.row < 0
	switch {
	case p.Col == 0 && m.axes.cols > 1 && p.Row == 0:
		return scalar
	case p.Col == 0 && m.axes.cols > 1:
		return byRow | unless(p.Row == 1, scattered)
	case p.Row == 0 && !oneRow:
		return byCol | unless(p.Col == 1, scattered)
	case p.Col != 1:
		return full | scattered
	}
	return full | unless(oneRow || p.Row == m.axes.cols && !m.axes.ragged, gapped)
}

func unless(ok bool, flaw layout) layout {
	if ok {
		return 0
	}
	return flaw
}

// Compile chooses how to run p on the operands. If result is set there are no outputs,
// and the program's one value is left for [Machine.Result] in that dtype.
func (m *Machine) Compile(p *expr.Program, result tensor.DType) {
	m.compile(programOf(p), result)
}

func (m *Machine) compile(p *program, result tensor.DType) {
	m.plan = p.plan(variant{m.layouts, m.axes.cols >= longRow, result})
}

// Block returns how many elements a block should have.
func (m *Machine) Block() int { return m.plan.block }

// Cost estimates the picoseconds that an element takes.
func (m *Machine) Cost() int {
	// Each row with gaps, and each element that is far from the last, starts a line of the cache.
	const line, lineCost = 64, 1000
	cost := m.plan.cost
	for i, l := range m.layouts {
		switch {
		case l.shape() == full && m.planes[i].Col*m.operands[i].size >= line && m.planes[i].Row != 1:
			cost += lineCost
		case l&gapped != 0 && !m.plan.long:
			cost += lineCost / m.axes.cols
		}
	}
	return cost
}

// InPlace reports whether the program's value is an input, which is read where it lies.
func (m *Machine) InPlace() bool { return len(m.plan.steps) == 0 }

// Start takes the job's scalars, and makes room for blocks of up to so many elements.
func (m *Machine) Start(params []tensor.Scalar, capacity int) {
	p := m.plan
	m.capacity = capacity + -capacity&(hostmem.Alignment-1)
	if need := p.words + p.scratch*m.capacity + 1; len(m.scratch) < need {
		m.scratch = hostmem.Make[byte](need)
	}
	m.planes = lengthened(m.planes, len(p.slots))
	words := unsafe.Slice((*uint64)(unsafe.Pointer(&m.scratch[0])), p.words/wordSize)
	for i := range p.scalars {
		words[p.scalars[i].word] = p.scalars[i].value(params)
	}
	m.rows = 0
}

// placeTemporaries points their planes into scratch, for blocks of so many columns.
func (m *Machine) placeTemporaries(cols int) {
	scratch, capacity, places := unsafe.Pointer(&m.scratch[0]), m.capacity, m.plan.places
	planes := m.planes[len(m.operands):][:len(places)]
	for i := range places {
		at := &places[i]
		first := unsafe.Add(scratch, at.fixed+at.scaled*capacity)
		planes[i] = vec.Plane{At: first, Row: at.row + at.rows*cols, Col: at.col}
	}
}

// Run evaluates the block that starts at some coordinates.
func (m *Machine) Run(coords []int, rows, cols int) {
	changed := m.changing
	if rows != m.rows || cols != m.cols {
		changed, m.rows, m.cols = allTheCauses, rows, cols
		m.placeTemporaries(cols)
	}
	for i := range m.operands {
		o := &m.operands[i]
		position := block.Position(coords, o.strides)
		if position != o.position {
			changed, o.position = changed|inputCause(i), position
		}
		if uint(position) < uint(o.reach) {
			m.planes[i].At = unsafe.Add(o.first, position*o.size)
		}
	}
	steps, planes := m.plan.steps, m.planes
	for i := range steps {
		s := &steps[i]
		if s.causes&changed == 0 {
			continue
		}
		rows, cols := s.shape.of(rows, cols)
		if s.action == runKernel || s.action == runKernelRows && rows == 1 {
			at := func(arg int) unsafe.Pointer { return planes[s.args[arg]].At }
			s.kernel.Call(planes[s.dst].At, at(0), at(1), at(2), at(3), at(4), rows*cols, s.uniform)
		} else {
			m.step(s, rows, cols)
		}
	}
}

// step runs a step that is more than one call of a kernel.
func (m *Machine) step(s *step, rows, cols int) {
	dst, a, b := &m.planes[s.dst], &m.planes[s.args[0]], &m.planes[s.args[1]]
	switch size := m.plan.slots[s.dst].dtype.Size(); s.action {
	case runKernelRows:
		var (
			operands vec.Operands
			strides  [len(operands)]int
		)
		operands[0], strides[0] = dst.At, dst.Row
		for i, arg := range s.args[:s.arity] {
			operands[1+i], strides[1+i] = m.planes[arg].At, m.planes[arg].Row
		}
		s.kernel.ApplyRows(&operands, &strides, rows, cols, s.uniform)
	case move:
		vec.Move(*dst, *a, size, rows, cols)
	case stream:
		if dst.Row == cols && a.Row == cols {
			rows, cols = 1, rows*cols
		}
		for r := range rows {
			vec.Stream(dst.RowAt(r, size), a.RowAt(r, size), cols*size)
		}
	case gather:
		if window := m.window(s.args[0]); !m.borrowRow(s, &window, size, rows, cols) {
			vec.Gather(*dst, window, *b, size, rows, cols)
		}
	case shift:
		window, by := m.window(s.args[0]), &m.operands[s.args[1]]
		window.Row, window.Col = window.Row+b.Row, window.Col+b.Col
		vec.Gather(*dst, window, vec.Plane{At: vec.OnStack(new(by.offset + by.position))}, size, rows, cols)
	case check:
		if bytes.IndexByte(unsafe.Slice((*byte)(a.At), rows*cols), 0) >= 0 {
			m.faults |= s.fault
		}
	case position:
		o := &m.operands[s.args[0]]
		*(*int)(dst.At) = o.offset + o.position
	case offsets:
		m.operands[s.args[0]].tabulate(dst.At, a, rows, cols)
	}
}

// borrowRow makes a gather's slot the very run of its source that it would copy, and reports whether
// there is one. If not, the slot is its own memory again.
func (m *Machine) borrowRow(s *step, source *vec.Window, size, rows, cols int) bool {
	dst, offsets := &m.planes[s.dst], &m.planes[s.args[1]]
	if s.dst < len(m.operands) || s.shape != full || s.dst == m.plan.result || offsets.Col != 0 || source.Col != 1 {
		return false
	}
	if first := source.First + *(*int)(offsets.At); rows == 1 && first >= 0 && first <= source.Len-cols {
		dst.At = unsafe.Add(source.At, first*size)
		return true
	}
	dst.At = unsafe.Pointer(&m.scratch[m.plan.words+m.plan.slots[s.dst].offset*m.capacity])
	return false
}

func (m *Machine) window(input int) vec.Window {
	o, p := &m.operands[input], &m.planes[input]
	return vec.Window{At: o.first, Len: o.window, First: o.position, Row: p.Row, Col: p.Col}
}

// tabulate fills table with the offset of each element of a block from its first, unless it holds them already.
func (o *operand) tabulate(table unsafe.Pointer, p *vec.Plane, rows, cols int) {
	if rows <= o.tabledRows && (cols == o.tabledCols || rows == 1 && cols < o.tabledCols) {
		return
	}
	o.tabledRows, o.tabledCols = rows, cols
	vec.Offsets(table, p.Row, p.Col, rows, cols)
}

// Result returns the value of the last block, if there are no outputs. The elements of a row are adjacent.
func (m *Machine) Result() vec.Plane { return m.planes[m.plan.result] }
