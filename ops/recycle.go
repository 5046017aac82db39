package ops

import "sync"

// A recycler keeps jobs between calls, since allocating one takes as long as a small job does.
type recycler[T any] struct{ spare sync.Pool }

// get returns a zero T.
func (r *recycler[T]) get() *T {
	if v, ok := r.spare.Get().(*T); ok {
		return v
	}
	return new(T)
}

// put takes v back. A kernel that fails need not call it.
func (r *recycler[T]) put(v *T) {
	var zero T
	*v = zero
	r.spare.Put(v)
}
