package pointwise

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/backend/cpu/internal/vec"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// A layout says how a value lies in a block of rows and columns.
type layout uint8

const (
	// The shape of a value is the directions in which it varies. It is computed only once for each distinct element.
	byCol, byRow layout = 1, 2
	scalar, full layout = 0, byCol | byRow

	// gapped rows have adjacent elements, but do not follow each other.
	gapped layout = 4
	// scattered elements are not adjacent, so a kernel cannot use them where they are.
	scattered layout = 8
	// streamed is for an output that is too large for the cache.
	streamed layout = 16
)

func (l layout) shape() layout { return l & full }

// of returns the distinct rows and columns that a value has in a block.
func (l layout) of(rows, cols int) (int, int) {
	if l&byRow == 0 {
		rows = 1
	}
	if l&byCol == 0 {
		cols = 1
	}
	return rows, cols
}

// A variant is all that a plan depends on, besides its program.
type variant struct {
	layouts []layout     // of the inputs, then the outputs
	long    bool         // a call of a kernel for each row costs less than packing the rows together
	result  tensor.DType // if set, the one output is not stored but left in a slot, as this dtype
}

// A plan is a program made into steps for one variant.
type plan struct {
	variant
	steps   []step
	slots   []slot // the operands come first
	scalars []scalarSource
	result  int // the slot of a result that is not stored

	places  []place // of the temporary slots
	words   int     // bytes at the start of the scratch memory, which hold the scalar ones
	scratch int     // bytes in the others, for each element of a block
	block   int     // elements in a block, such that its values stay in the first cache
	cost    int     // picoseconds for each element

	byColumn int // kernels that run once for all the rows of a block
}

// A slot holds one value for a block.
type slot struct {
	layout layout
	dtype  tensor.DType
	kept   bool   // its value is reused in later blocks, for as long as its causes do not change
	causes causes // what it is computed from
	offset int    // of a temporary slot's memory, in bytes for each element of a block
}

// A place is the plane of a temporary slot, in terms that need no branch to work out for a block.
type place struct {
	fixed, scaled int // its offset in the scratch memory is fixed + scaled*capacity
	row, rows     int // a row is row + rows*cols elements after the last
	col           int
}

// causes is a set of the things that differ from one block to the next. Bit i is the position of input i.
type causes uint64

const (
	lastInput           = 61 // whose bit the later inputs share
	blockSizes   causes = 1 << 62
	everyBlock   causes = 1 << 63
	everyInput          = blockSizes - 1
	allTheCauses        = everyInput | blockSizes | everyBlock
)

func inputCause(i int) causes { return 1 << min(i, lastInput) }

// A scalarSource fills a slot with a constant or one of the job's scalars.
type scalarSource struct {
	slot, word  int // word is its position among those in the scratch memory
	bits        uint64
	param       int // or -1
	wide, dtype tensor.DType
}

func (s *scalarSource) value(params []tensor.Scalar) uint64 {
	switch {
	case s.param < 0:
		return s.bits
	case s.wide == s.dtype:
		return params[s.param].Bits(s.dtype)
	}
	return params[s.param].To(s.wide).Bits(s.dtype)
}

type action uint8

const (
	runKernel     action = iota // on all rows at once
	runKernelRows               // on each row
	move
	stream
	gather   // from input args[0], by the offsets args[1]
	shift    // like gather, where the offsets are the positions of input args[1]
	check    // fails with fault unless args[0] holds everywhere
	position // of input args[0], at the block's first element
	offsets  // from that position to each element's
)

// A step computes one slot.
type step struct {
	action  action
	shape   layout
	causes  causes
	dst     int
	args    [vec.MaxArgs]int
	arity   int
	uniform int
	kernel  vec.Kernel
	fault   expr.Fault
}

// A program holds the plans of an expr.Program for one instruction set.
type program struct {
	source *expr.Program
	single *single // or nil

	mu    sync.Mutex // serializes writers of plans
	plans atomic.Pointer[[]*plan]
}

var programs [isa.NumSets]expr.Memo[*program]

func programOf(source *expr.Program) *program { return programs[isa.Current()].Get(source, newProgram) }

func newProgram(source *expr.Program) *program {
	p := &program{source: source}
	p.plans.Store(new([]*plan))
	contiguous := slices.Repeat([]layout{full}, len(source.Inputs)+len(source.Outputs))
	p.single = newSingle(p.plan(variant{layouts: contiguous}))
	return p
}

// plan returns the plan for v, compiling it the first time.
func (p *program) plan(v variant) *plan {
	for _, known := range *p.plans.Load() {
		if known.long == v.long && known.variant.result == v.result && slices.Equal(known.layouts, v.layouts) {
			return known
		}
	}
	fresh := compile(p.source, variant{slices.Clone(v.layouts), v.long, v.result})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plans.Store(new(append(slices.Clip(*p.plans.Load()), fresh)))
	return fresh
}
