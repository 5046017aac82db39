package graph

// A slab cuts short slices from longer ones, so that they lie side by side. The zero slab is ready to use.
type slab[T any] struct{ free []T }

// take returns n zero values.
func (s *slab[T]) take(n int) []T {
	const length = 128
	if len(s.free) < n {
		s.free = make([]T, max(n, length))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// clone returns a copy of values, which is nil if that is.
func (s *slab[T]) clone(values []T) []T {
	if values == nil {
		return nil
	}
	return append(s.take(len(values))[:0], values...)
}
