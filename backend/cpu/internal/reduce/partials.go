package reduce

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/block"
)

// partials holds the totals of every part of a job, close together, since one thread must fetch them all.
type partials struct {
	words   []int64
	width   int // of a group
	indexed bool
	stride  int // words for each part
}

var partialsPool = sync.Pool{New: func() any { return new(partials) }}

func newPartials(r *reduction, parts int) *partials {
	p := partialsPool.Get().(*partials)
	p.width, p.indexed = r.groupSize(r.grid.Rows, r.grid.Cols), r.Indices.Present()
	if p.stride = p.width; p.indexed {
		p.stride *= 2
	}
	p.words = slices.Grow(p.words[:0], parts*p.stride)[:parts*p.stride]
	return p
}

func (p *partials) free() { partialsPool.Put(p) }

// of returns where a part's values and, if there are any, its indices are kept.
func (p *partials) of(part int) (values, indices unsafe.Pointer) {
	return unsafe.Pointer(&p.words[part*p.stride]), unsafe.Pointer(&p.words[(part+1)*p.stride-p.width])
}

func copyWords(dst, src unsafe.Pointer, n int) {
	copy(unsafe.Slice((*int64)(dst), n), unsafe.Slice((*int64)(src), n))
}

func (p *partials) save(part int, t *totals) {
	values, indices := p.of(part)
	if copyWords(values, t.values, t.n); p.indexed {
		copyWords(indices, t.indices, t.n)
	}
}

// merge combines the parts of each group in order, and stores the results.
func (p *partials) merge(r *reduction, groups int) {
	t, coords := newTotals(), new(block.Coords).Of(&r.grid)
	defer t.free()
	for group := range groups {
		t.n, t.dtype = r.groupSize(r.grid.Shape(coords)), r.running()
		values, indices := p.of(group * r.parts)
		if copyWords(t.values, values, t.n); p.indexed {
			copyWords(t.indices, indices, t.n)
		}
		for part := 1; part < r.parts; part++ {
			values, indices := p.of(group*r.parts + part)
			t.add(r, values, indices)
		}
		t.store(r, coords)
		r.grid.Next(coords, 0, r.Kept)
	}
}
