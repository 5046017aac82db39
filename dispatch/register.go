package dispatch

import (
	"fmt"
	"path"
	"runtime"
	"slices"

	"github.com/aten/aten/tensor"
)

// A Kernel serves a call: it reads c.Args and fills c.Results.
type Kernel func(c *Call) error

// A Slot is a place in the order of resolution.
type Slot uint8

// The slots, in order.
const (
	// Native is a kernel for one backend.
	Native Slot = iota
	// Shared is a kernel over primitives, for every backend that has one of those that it needs.
	Shared
	// Composite is a kernel that only calls other operators, for every backend.
	Composite
	// Fallback is one backend's kernel for every operator.
	Fallback
	// CPUFallback is the kernel for every operator that the CPU has, on every other backend.
	CPUFallback
)

// String returns the slot's name in lower case.
func (s Slot) String() string {
	return [...]string{"kernel", "shared", "composite", "backend-fallback", "fallback"}[s]
}

// A Registration puts a kernel in a slot. Of two in the same slot the later wins, until it is removed.
type Registration struct {
	Op     *Operator // nil for the two fallbacks
	Slot   Slot
	Key    tensor.Key // the backend, for Native and Fallback
	Needs  uint32     // for Shared: bits of AddBackend's primitives, of which any will do; zero if it needs none
	Kernel Kernel
	Site   string // where it was made, for people to read; Register fills in its caller if this is empty
}

// A row has, by backend key, the kernels to try in order.
type row [][]*Registration

type backend struct{ primitives uint32 }

// Register enters r in the table, and returns a function that removes it. Calls that are running are not disturbed.
func Register(r Registration) (remove func()) {
	if r.Site == "" {
		r.Site = CallerSite(1)
	}
	list := &table.fallbacks
	if r.Op != nil {
		list = &r.Op.kernels
	}
	update(r.Op, func() { *list = append(*list, &r) })
	return func() {
		update(r.Op, func() { *list = slices.DeleteFunc(*list, func(e *Registration) bool { return e == &r }) })
	}
}

// CallerSite describes a caller's position as a Registration's Site. skip is as for [runtime.Caller].
func CallerSite(skip int) string {
	_, file, line, _ := runtime.Caller(skip + 1)
	return fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(file)), path.Base(file), line)
}

// AddBackend gives every operator a route for a backend that has the given primitives,
// and returns a function that removes it. Backends call it by way of backend.Register.
func AddBackend(key tensor.Key, primitives uint32) (remove func()) {
	update(nil, func() {
		for len(table.backends) <= int(key) {
			table.backends = append(table.backends, nil)
		}
		table.backends[key] = &backend{primitives}
	})
	return func() { update(nil, func() { table.backends[key] = nil }) }
}

// update changes the table, and resolves op's row again, or every row if op is nil.
func update(op *Operator, change func()) {
	table.mu.Lock()
	defer table.mu.Unlock()
	defer table.generation.Add(1)
	change()
	if op != nil {
		op.resolve()
		return
	}
	for _, op := range table.operators {
		op.resolve()
	}
}

// resolve publishes op's row. The caller holds table.mu.
func (op *Operator) resolve() {
	if op.row.Load() == &undefined {
		return
	}
	resolved := make(row, len(table.backends))
	for key, b := range table.backends {
		if b == nil {
			continue
		}
		var slots [CPUFallback + 1]*Registration
		for _, list := range [][]*Registration{op.kernels, table.fallbacks} {
			for _, r := range list {
				if r.serves(tensor.Key(key), b, resolved) {
					slots[r.Slot] = r
				}
			}
		}
		for _, r := range slots {
			if r != nil {
				resolved[key] = append(resolved[key], r)
			}
		}
	}
	op.row.Store(&resolved)
}

// serves reports whether r applies to a backend. The CPU has the first key, so its route is already in the row.
func (r *Registration) serves(key tensor.Key, b *backend, resolved row) bool {
	switch r.Slot {
	case Native, Fallback:
		return r.Key == key
	case Shared:
		return r.Needs == 0 || r.Needs&b.primitives != 0
	case CPUFallback:
		return len(resolved[tensor.CPU.Key]) > 0
	}
	return true
}

func (op *Operator) route(key tensor.Key) []*Registration {
	if r := *op.row.Load(); int(key) < len(r) {
		return r[key]
	}
	return nil
}

// Route returns the kernels that a call on a backend would try, in order.
func (op *Operator) Route(key tensor.Key) []Registration {
	var route []Registration
	for _, r := range op.route(key) {
		route = append(route, *r)
	}
	return route
}

// unserved returns the error for a call that no kernel took.
func (op *Operator) unserved(device tensor.Device) error {
	var others []tensor.Key
	for key, route := range *op.row.Load() {
		if len(route) > 0 && tensor.Key(key) != device.Key {
			others = append(others, tensor.Key(key))
		}
	}
	if len(op.route(device.Key)) > 0 {
		return fmt.Errorf("%w for %v takes these arguments; other backends that have one: %v",
			ErrNoKernel, device, others)
	}
	return fmt.Errorf("%w for %v; backends that have one: %v", ErrNoKernel, device, others)
}
