// Package dispatch routes operator calls to kernels.
//
// An [Operator] is one overload: a [Schema], and a row of kernels indexed by backend. The row is
// resolved whenever something is registered, so a call loads it and indexes it. For each backend it has, in order:
//
//  1. the kernel registered for that backend;
//  2. the shared kernel, if the backend has a primitive that it builds on;
//  3. the composite of other operators;
//  4. the backend's fallback, and then the default one, which uses the CPU.
//
// A kernel that returns [ErrDeclined] passes the call to the next. Everything
// here is safe for concurrent use, except a [Context] and its [Call].
package dispatch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// An Operator is a handle on one overload.
type Operator struct {
	name       string
	schema     *Schema
	traits     Traits
	params     []param
	positional int   // how many arguments may be given by position
	device     int   // the position of a Device argument, or -1
	results    []int // for each result, the position of the written argument that it is, or -1

	row       atomic.Pointer[row]
	kernels   []*Registration // in the order they were made; guarded by table.mu
	fallbacks atomic.Int64
}

// A param is what a call needs to know of an argument.
type param struct {
	exact kindSet
	*Argument
}

// Traits are ways in which an operator departs from the rules for arguments.
type Traits uint8

const (
	// NumbersAsTensors lets a plain number stand for a tensor that is only read. Kernels see the number.
	NumbersAsTensors Traits = 1 << iota
	// CrossesDevices lets tensors be on different devices. The first tensor routes the call.
	CrossesDevices
)

// table is every operator, backend and registration.
var table struct {
	mu        sync.Mutex
	operators map[string]*Operator
	index     atomic.Pointer[map[string]*Operator] // a copy of operators to read without mu; nil when stale
	backends  []*backend                           // by key; nil where there is none
	fallbacks []*Registration

	generation atomic.Uint64
}

// Define adds an operator, with no kernels yet.
func Define(schema string, traits Traits) (*Operator, error) {
	s, err := ParseSchema(schema)
	if err != nil {
		return nil, err
	}
	op := &Operator{name: s.FullName(), schema: s, traits: traits, device: -1, params: make([]param, len(s.Args))}
	for i := range s.Args {
		a := &s.Args[i]
		op.params[i] = param{a.Type.exact(), a}
		if traits&NumbersAsTensors != 0 && a.Type.Kind() == KindTensor && !a.Written {
			op.params[i].exact |= numberKinds
		}
		if !a.KeywordOnly {
			op.positional++
		}
		if a.Type.Kind() == KindDevice {
			op.device = i
		}
	}
	for _, r := range s.Returns {
		written := -1
		if r.Written {
			written = s.writtenIndex(r.Alias)
		}
		op.results = append(op.results, written)
	}

	table.mu.Lock()
	defer table.mu.Unlock()
	if old := table.operators[op.name]; old != nil {
		return nil, fmt.Errorf("%w: %s is already defined, as %v", ErrSchema, op.name, old.schema)
	}
	if table.operators == nil {
		table.operators = map[string]*Operator{}
	}
	op.resolve()
	table.operators[op.name] = op
	table.index.Store(nil)
	return op, nil
}

// Undefine removes op and its kernels from the table. Calls that are running finish.
func (op *Operator) Undefine() {
	table.mu.Lock()
	defer table.mu.Unlock()
	if table.operators[op.name] == op {
		delete(table.operators, op.name)
		table.index.Store(nil)
		op.kernels = nil
		op.row.Store(&undefined)
	}
}

func index() map[string]*Operator {
	if m := table.index.Load(); m != nil {
		return *m
	}
	table.mu.Lock()
	defer table.mu.Unlock()
	m := maps.Clone(table.operators)
	table.index.Store(&m)
	return m
}

// recent remembers look-ups by where the name is in memory. Most names are constants, and so need no hashing.
var recent [1021]atomic.Pointer[Operator]

// undefined is the row of an operator that was removed.
var undefined row

// Lookup finds an overload by its exact name: "aten::add.Tensor", or "aten::t" (also "aten::t.default").
// Failing that, the error suggests names that are near.
func Lookup(name string) (*Operator, error) {
	slot := &recent[uintptr(unsafe.Pointer(unsafe.StringData(name)))%uintptr(len(recent))]
	if op := slot.Load(); op != nil && op.name == name && op.row.Load() != &undefined {
		return op, nil
	}
	if op := index()[name]; op != nil {
		slot.Store(op)
		return op, nil
	}
	if op := index()[strings.TrimSuffix(name, ".default")]; op != nil {
		return op, nil
	}
	return nil, unknown(name)
}

// Operators lists every overload, by name.
func Operators() []*Operator {
	return slices.SortedFunc(maps.Values(index()), func(a, b *Operator) int { return strings.Compare(a.name, b.name) })
}

// Name returns the full name, such as "aten::add.Tensor".
func (op *Operator) Name() string { return op.name }

// String returns the full name.
func (op *Operator) String() string { return op.name }

// Schema returns the signature.
func (op *Operator) Schema() *Schema { return op.schema }

// Traits returns those that the operator was defined with.
func (op *Operator) Traits() Traits { return op.traits }

// Fallbacks returns how often the process has used the CPU fallback for op.
func (op *Operator) Fallbacks() int { return int(op.fallbacks.Load()) }
