package lower

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// The fallbacks bring results back to the device by the methods in this file. None writes the
// gaps between the elements of a view, which another goroutine may be writing at the time.

// putBack copies src, which is on the CPU, to dst, which has the same dtype, sizes and strides.
func (e Engine) putBack(dst, src backend.Operand) {
	if tensor.Numel(dst.Sizes) == 0 {
		return
	}
	if tensor.IsDense(dst.Sizes, dst.Strides) {
		offset, _ := dst.Extent()
		Check(e.backend().Upload(dst.Block, offset, hostBytes(src)))
		return
	}
	order := memoryOrder(dst)
	dst, src = e.Permute(dst, order...), e.Permute(src, order...)
	cpu := Open(e.call, tensor.CPU)
	packed := cpu.Temp(dst.DType, dst.Sizes...)
	cpu.Run(copyJob(packed, src))
	if e.has(backend.HasPointwise) {
		staged := e.Temp(dst.DType, dst.Sizes...)
		e.putBack(staged, packed)
		if e.attempt(copyJob(dst, staged)) {
			return
		}
	}
	// The device makes no strided copies, so each run of adjacent elements is an upload.
	run, size, data := 1, dst.DType.Size(), hostBytes(packed)
	for d := len(order) - 1; d >= 0 && dst.Strides[d] == run; d-- {
		run *= dst.Sizes[d]
	}
	for i := 0; i*size < len(data); i += run {
		Check(e.backend().Upload(dst.Block, dst.Position(i)*size, data[i*size:][:run*size]))
	}
}

// memoryOrder lists the dimensions along which o moves, by falling stride.
func memoryOrder(o backend.Operand) []int {
	var dims []int
	for d, size := range o.Sizes {
		if size > 1 && o.Strides[d] > 0 {
			dims = append(dims, d)
		}
	}
	slices.SortFunc(dims, func(a, b int) int { return cmp.Compare(o.Strides[b], o.Strides[a]) })
	return dims
}

// putBackChanges is putBack for an operand that is addressed by data, so that its layout does not say which
// elements were written. It uploads those of the window that differ between before and after.
func (e Engine) putBackChanges(dst backend.Operand, before, after []byte) {
	offset, _ := dst.Extent()
	size := dst.DType.Size()
	for from := 0; from < len(after); from += size {
		to := from
		for to < len(after) && !bytes.Equal(before[to:to+size], after[to:to+size]) {
			to += size
		}
		if to > from {
			Check(e.backend().Upload(dst.Block, offset+from, after[from:to]))
		}
		from = to
	}
}

// hostBytes returns the extent of an operand on the CPU.
func hostBytes(o backend.Operand) []byte {
	offset, n := o.Extent()
	return o.Block.(*tensor.HostBlock).Bytes[offset:][:n]
}
