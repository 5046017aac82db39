package aten_test

import (
	"errors"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

func TestPastFourBillionElements(t *testing.T) {
	if !*soak {
		t.Skip("it takes 10 GB of memory, and runs under -soak")
	}
	onBothBackends(t, func(r rig) {
		const rows, columns = 65537, 65539
		const n = rows * columns
		made, err := r.Call("aten::full", []int{n}, 3, with.DType(aten.Uint8), with.Device(r.device))
		if r.device == "vulkan" && errors.Is(err, aten.ErrOutOfMemory) {
			r.t.Skip(err) // a software driver has no block so large, and says so
		} else if err != nil {
			r.t.Fatal(err)
		}
		x, places := made[0].Tensor(), of(r, []int{5, 1 << 31, 1 << 32, n - 1})
		r.IndexPutInPlace(x, []*aten.Tensor{places}, of(r, []uint8{4, 5, 6, 9}))
		r.AddScalarInPlace(x, 1)
		want[uint8](r, r.IndexSelect(x, 0, places), 5, 6, 7, 10)
		want[int64](r, r.Sum(x), 4*n+1+2+3+6)
		want[int64](r, r.Argmax(x), n-1)

		transposed := r.Contiguous(r.T(r.View(x, []int{rows, columns})))
		want[uint8](r, r.Index(transposed, aten.At(1<<32%columns), aten.At(1<<32/columns)), 7)
		want[uint8](r, r.Amax(r.Narrow(transposed, 0, columns-2, 2), with.Dim(1)), 4, 10)
		r.ZeroInPlace(r.Narrow(x, 0, 1<<32, n-1<<32))
		want[int64](r, r.Sum(r.CopyInPlace(r.View(transposed, []int{n}), x)), 4<<32+1+2)
	})
}
