// Package expr defines pointwise programs: short typed expressions that a backend evaluates
// once for each element. Operators write them with a [Builder]; backends read a [Program].
//
// Values have one of five wide types: Bool, Int32, Int64, Float32 and Float64
// (see [tensor.DType.Wide]). The other dtypes exist in memory and as targets of [Cast].
package expr

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aten/aten/tensor"
)

// An Instr computes one value from earlier ones.
type Instr struct {
	Op   Op
	Type tensor.DType // of the result
	Args [3]uint16    // the positions of the arguments in the code; unused ones are 0
	Imm  uint64       // see the Op
}

// An Output is a value that is stored, converted as by [Cast].
type Output struct {
	Value uint16 // its position in the code
	DType tensor.DType
}

// A Program is straight-line code from inputs and scalars to outputs. It must not be changed.
// Equal programs are the same pointer, which lives as long as the process.
type Program struct {
	Inputs  []tensor.DType // as they are in memory; zero for an input that only [Index] reads
	Params  []tensor.DType // the wide type of each scalar
	Code    []Instr
	Outputs []Output

	ops  uint64
	mu   sync.Mutex // serializes writers of memo
	memo atomic.Pointer[[]memoEntry]
}

var programs sync.Map // from listing to *Program

// intern returns the one program that equals p.
func intern(p *Program) *Program {
	for _, in := range p.Code {
		p.ops |= 1 << in.Op
	}
	kept, _ := programs.LoadOrStore(p.key(), p)
	return kept.(*Program)
}

func (p *Program) key() string {
	key := make([]byte, 0, 256)
	put := func(v uint64) { key = binary.AppendUvarint(key, v) }
	for _, dtypes := range [][]tensor.DType{p.Inputs, p.Params} {
		put(uint64(len(dtypes)))
		for _, d := range dtypes {
			put(uint64(d))
		}
	}
	put(uint64(len(p.Code)))
	for _, in := range p.Code {
		key = append(key, byte(in.Op), byte(in.Type))
		for _, a := range in.Args {
			put(uint64(a))
		}
		put(in.Imm)
	}
	for _, out := range p.Outputs {
		put(uint64(out.Value)<<8 | uint64(out.DType))
	}
	return string(key)
}

// Uses reports whether any instruction of p is op.
func (p *Program) Uses(op Op) bool { return p.ops>>op&1 != 0 }

// IsCopy reports whether p only moves one input to one output of the same dtype.
func (p *Program) IsCopy() bool {
	return len(p.Code) == 1 && p.Code[0].Op == Load && len(p.Inputs) == 1 &&
		len(p.Outputs) == 1 && p.Outputs[0].DType == p.Inputs[0]
}

// String lists the program, an instruction a line.
func (p *Program) String() string {
	var b strings.Builder
	for i, in := range p.Code {
		fmt.Fprintf(&b, "v%d %v = %v", i, in.Type, in.Op)
		switch {
		case in.Op.ReadsInput(), in.Op == Param:
			fmt.Fprintf(&b, " #%d", in.Imm)
		case in.Op == Const:
			fmt.Fprint(&b, " ", tensor.ScalarFromBits(in.Type, in.Imm))
		case in.Op == Cast:
			fmt.Fprint(&b, " ", tensor.DType(in.Imm))
		}
		for _, a := range in.Args[:in.Op.Arity()] {
			fmt.Fprintf(&b, " v%d", a)
		}
		b.WriteByte('\n')
	}
	for _, out := range p.Outputs {
		fmt.Fprintf(&b, "store %v v%d\n", out.DType, out.Value)
	}
	return b.String()
}

// A Memo remembers one value for each program: what a backend compiled it to, for example.
// A look-up takes a few nanoseconds. The zero Memo is ready to use, and must not be copied.
type Memo[T any] struct {
	_ byte // gives each Memo an address of its own
}

type memoEntry struct{ memo, value any }

// Get returns the value for p, calling compute the first time. If goroutines
// race to be first, compute may run more than once, and one result is kept.
func (m *Memo[T]) Get(p *Program, compute func(*Program) T) T {
	if v, ok := m.find(p); ok {
		return v
	}
	fresh := compute(p)
	p.mu.Lock()
	defer p.mu.Unlock()
	if v, ok := m.find(p); ok {
		return v
	}
	var entries []memoEntry
	if old := p.memo.Load(); old != nil {
		entries = slices.Clip(*old)
	}
	entries = append(entries, memoEntry{m, &fresh})
	p.memo.Store(&entries)
	return fresh
}

func (m *Memo[T]) find(p *Program) (v T, ok bool) {
	if entries := p.memo.Load(); entries != nil {
		for _, e := range *entries {
			if owner, _ := e.memo.(*Memo[T]); owner == m {
				return *e.value.(*T), true
			}
		}
	}
	return v, false
}
