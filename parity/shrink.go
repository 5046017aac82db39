package parity

import (
	"iter"
	"maps"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// shrinkAttempts bounds the calls that are tried in place of one that failed.
const shrinkAttempts = 2000

// simplifications each yield cases that are simpler than the one given.
var simplifications = []func(*replay.Case) iter.Seq[*replay.Case]{
	fewerSteps, smallerSizes, smallerSteps, fewerDimensions, plainerArguments, plainerLayouts,
}

// shrink returns the simplest case that it can reach from c by steps that keep it failing.
func shrink(c *replay.Case, fails func(*replay.Case) bool) *replay.Case {
	for tried, progress := 0, true; progress; {
		progress = false
		for _, simpler := range simplifications {
			for again := true; again; {
				again = false
				for candidate := range simpler(c) {
					if tried++; tried > shrinkAttempts {
						return c
					}
					if fails(candidate) {
						c, again, progress = candidate, true, true
						break
					}
				}
			}
		}
	}
	return c
}

// largestTensor returns the most elements that an argument of c has.
func largestTensor(c *replay.Case) (most int) {
	for t := range c.EachTensor {
		most = max(most, tensor.Numel(t.Shape))
	}
	return most
}

func fewerSteps(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		for i := 0; len(c.Before) > 0 && i <= len(c.Before); i++ {
			next := c.Clone()
			steps := slices.Delete(next.Steps(), i, i+1)
			next.Guard = len(steps) == 1 // guards wait for the device, and so would hide a fault of order
			if next.Before, next.Step = steps[:len(steps)-1], steps[len(steps)-1]; !yield(next) {
				return
			}
		}
	}
}

// A cut shortens dimensions of one size, keeping the elements from a position on.
type cut struct{ size, to, from int }

// cuts yields those of a size, the deepest first.
func cuts(size int) iter.Seq[cut] {
	return func(yield func(cut) bool) {
		lengths := []int{1, 2}
		for gap := size / 2; gap > 0; gap /= 2 {
			lengths = append(lengths, size-gap)
		}
		for _, to := range slices.Compact(lengths) {
			for _, from := range slices.Compact([]int{0, min(to, size-to), size - to}) {
				if to < size && !yield(cut{size, to, from}) {
					return
				}
			}
		}
	}
}

func (k cut) apply(t *replay.Tensor, dim int) {
	if dim >= 0 && dim < len(t.Shape) && t.Shape[dim] == k.size {
		t.Shape[dim], t.View.Offset = k.to, t.View.Offset+k.from*t.View.Stride[dim]
	}
}

func (k cut) applyToAll(c *replay.Case) {
	for t := range c.EachTensor {
		for dim := range t.Shape {
			k.apply(t, dim)
		}
	}
}

// smallerSizes cuts every dimension and int of one size together, since they are likely to be tied. It then
// cuts only those at one distance from the last dimension, as broadcasting ties them, and then each alone.
func smallerSizes(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		type place struct{ size, fromEnd int }
		var places []place
		tensors := slices.Collect(c.EachTensor)
		for _, t := range tensors {
			for dim, size := range t.Shape {
				if p := (place{size, len(t.Shape) - dim}); !slices.Contains(places, p) {
					places = append(places, p)
				}
			}
		}
		for _, size := range distinctSizes(c) {
			for k := range cuts(size) {
				if !yield(cutAll(c, k, false)) || !yield(cutAll(c, k, true)) {
					return
				}
			}
		}
		for only := -1; only < len(tensors) && len(c.Before) == 0; only++ {
			for _, p := range places {
				shape := tensors[max(only, 0)].Shape
				if only >= 0 && (p.fromEnd > len(shape) || shape[len(shape)-p.fromEnd] != p.size) {
					continue
				}
				for k := range cuts(p.size) {
					next := c.Clone()
					for i, t := range slices.Collect(next.EachTensor) {
						if only < 0 || i == only {
							k.apply(t, len(t.Shape)-p.fromEnd)
						}
					}
					if !yield(next) {
						return
					}
				}
			}
		}
	}
}

// smallerSteps cuts the dimensions of one size in one step of several. Two steps
// may meet at one element that is the first of one and the last of the other.
func smallerSteps(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		for i := 0; len(c.Before) > 0 && i <= len(c.Before); i++ {
			step := func(c *replay.Case) *replay.Case { return &replay.Case{Step: c.Steps()[i]} }
			for _, size := range distinctSizes(step(c)) {
				for k := range cuts(size) {
					next := c.Clone()
					if k.applyToAll(step(next)); !yield(next) {
						return
					}
				}
			}
		}
	}
}

// distinctSizes returns those of the dimensions of c's tensors, the largest first.
func distinctSizes(c *replay.Case) []int {
	var sizes []int
	for t := range c.EachTensor {
		sizes = append(sizes, t.Shape...)
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return slices.Compact(sizes)
}

// cutAll cuts every dimension of k's size. With numbers, ints that equal the size follow, and indices wrap around it.
func cutAll(c *replay.Case, k cut, numbers bool) *replay.Case {
	next := mapInts(c, func(n int) int {
		if numbers && n == k.size {
			return k.to
		}
		return n
	})
	k.applyToAll(next)
	for i, s := range next.Storages {
		if numbers && s.DType == tensor.Int64 {
			data := slices.Clone(s.Data)
			for j := range s.Len() {
				s.DType.Store(data, j, tensor.IntScalar(s.DType.Load(data, j).Int()%int64(k.to)))
			}
			next.Storages[i].Data = data
		}
	}
	return next
}

// fewerDimensions joins two neighbouring dimensions of every tensor in which that needs no copy.
func fewerDimensions(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		rank := 0
		for t := range c.EachTensor {
			rank = max(rank, len(t.Shape))
		}
		for fromEnd := rank; fromEnd > 1; fromEnd-- {
			next, joined := c.Clone(), false
			for t := range next.EachTensor {
				joined = join(t, len(t.Shape)-fromEnd) || joined
			}
			if joined && !yield(next) {
				return
			}
		}
	}
}

// join makes one dimension of dim and the next, if it can.
func join(t *replay.Tensor, dim int) bool {
	sizes, strides := t.Shape, t.View.Stride
	switch {
	case dim < 0:
		return false
	case sizes[dim+1] == 1:
		strides[dim+1] = strides[dim]
	case sizes[dim] != 1 && strides[dim] != sizes[dim+1]*strides[dim+1]:
		return false
	}
	sizes[dim+1] *= sizes[dim]
	t.Shape, t.View.Stride = slices.Delete(sizes, dim, dim+1), slices.Delete(strides, dim, dim+1)
	return true
}

// mapInts returns c with f applied to each int argument and to each item of a list of ints, in a fixed order.
func mapInts(c *replay.Case, f func(int) int) *replay.Case {
	return c.Map(func(v replay.Value) replay.Value {
		switch v.Plain.Kind() {
		case dispatch.KindInt:
			v.Plain = dispatch.Int(f(v.Plain.Int()))
		case dispatch.KindInts:
			list := slices.Clone(v.Plain.Ints())
			for i, n := range list {
				list[i] = f(n)
			}
			v.Plain = dispatch.Ints(list)
		}
		return v
	})
}

// plainerArguments leaves out keywords, optional tensors and the last of a list, and makes positive ints smaller.
func plainerArguments(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		for _, name := range slices.Sorted(maps.Keys(c.Kwargs)) {
			next := c.Clone()
			if delete(next.Kwargs, name); !yield(next) {
				return
			}
		}
		for i, v := range c.Args {
			next := c.Clone()
			if next.Args[i].Tensor = nil; len(v.Tensors) > 1 {
				next.Args[i].Tensors = next.Args[i].Tensors[:len(v.Tensors)-1]
			}
			if (v.Tensor != nil || len(v.Tensors) > 1) && !yield(next) {
				return
			}
		}
		var ints []int
		mapInts(c, func(n int) int { ints = append(ints, n); return n })
		for at, n := range ints {
			for k := range cuts(n) {
				i := -1
				next := mapInts(c, func(n int) int {
					if i++; i == at {
						return k.to
					}
					return n
				})
				if k.from == 0 && !yield(next) {
					return
				}
			}
		}
	}
}

// plainerLayouts moves a tensor to a row-major storage of its own, and drops the elements that nothing reaches.
func plainerLayouts(c *replay.Case) iter.Seq[*replay.Case] {
	return func(yield func(*replay.Case) bool) {
		for i, t := range slices.Collect(c.EachTensor) {
			storage := c.Storages[t.View.Storage]
			if tensor.IsContiguous(t.Shape, t.View.Stride) && storage.Len() == tensor.Numel(t.Shape) {
				continue
			}
			next := c.Clone()
			moved := slices.Collect(next.EachTensor)[i]
			moved.View = &replay.View{Storage: len(next.Storages), Stride: tensor.AppendStrides(nil, t.Shape)}
			next.Storages = append(next.Storages, replay.Storage{DType: storage.DType, Data: c.Elements(t)})
			if !yield(trim(next, 0)) {
				return
			}
		}
		for _, spare := range []int{0, 4, margin} {
			if next := trim(c.Clone(), spare); storageBytes(next) < storageBytes(c) && !yield(next) {
				return
			}
		}
	}
}

func storageBytes(c *replay.Case) (n int) {
	for _, s := range c.Storages {
		n += len(s.Data)
	}
	return n
}

// trim drops the storages of c that nothing uses, and all but spare elements on either side of what is used.
func trim(c *replay.Case, spare int) *replay.Case {
	users := make([][]*replay.Tensor, len(c.Storages))
	for t := range c.EachTensor {
		users[t.View.Storage] = append(users[t.View.Storage], t)
	}
	storages := c.Storages
	c.Storages = nil
	for i, s := range storages {
		if users[i] == nil {
			continue
		}
		from, to := s.Len(), 0
		for _, t := range users[i] {
			from, to = min(from, t.View.Offset), max(to, t.View.Offset+tensor.Span(t.Shape, t.View.Stride))
		}
		from, to = max(from-spare, 0), min(to+spare, s.Len())
		for _, t := range users[i] {
			t.View.Storage, t.View.Offset = len(c.Storages), t.View.Offset-from
		}
		s.Data = s.Data[from*s.DType.Size() : to*s.DType.Size()]
		c.Storages = append(c.Storages, s)
	}
	return c
}
