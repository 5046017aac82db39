package aten_test

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// These are calls that GPU backends are known to get wrong.

func TestMaskedFillBroadcastsSelf(t *testing.T) {
	onBothBackends(t, func(r rig) {
		x, mask := of(r, []float32{1, 2, 3}, 1, 3), of(r, []bool{true, false}, 2, 1)
		want[float32](r, r.MaskedFill(x, mask, 9), 9, 9, 9, 1, 2, 3)
		wantError(r.t, errorOf(r.Call("aten::masked_fill_.Scalar", x, mask, 9)), aten.ErrShape, "mask")
		want[float32](r, x, 1, 2, 3)
	})
}

func TestWritesThroughViews(t *testing.T) {
	onBothBackends(t, func(r rig) {
		x := of(r, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
		r.MaskedFillInPlace(r.T(x), of(r, []bool{false, true, true, false, false, false}, 3, 2), 9)
		want[float32](r, x, 1, 9, 3, 9, 5, 6)
		r.ZeroInPlace(r.Unsqueeze(r.T(x), 0))
		want[float32](r, x, 0, 0, 0, 0, 0, 0)
	})
}

func TestZeroSparesItsNeighbours(t *testing.T) {
	onBothBackends(t, func(r rig) {
		for _, dtype := range tensor.DTypes()[1:] {
			x := r.ToDType(of(r, []int{5, 6, 7, 8, 9}), dtype)
			r.ZeroInPlace(r.Narrow(x, 0, 1, 2))
			want[int64](r, r.ToDType(x, aten.Int64), 5, 0, 0, 8, 9)
		}
		bools := of(r, []bool{true, true, true, true, true})
		r.ZeroInPlace(r.Narrow(bools, 0, 1, 2))
		want(r, bools, true, false, false, true, true)
	})
}

func TestFloorDivideIsExact(t *testing.T) {
	onBothBackends(t, func(r rig) {
		want[float32](r, r.FloorDivide(of(r, []float32{-7, 7, -1}), of(r, []int64{3, -3, 3})), -3, -3, -1)
		want[float32](r, r.FloorDivideScalar(of(r, []float32{41}), 41), 1)
		want[float32](r, r.FloorDivideScalar(of(r, []float32{1}), 0.1), 9)
		want[int32](r, r.FloorDivideScalar(of(r, []int32{16777217}), 1), 16777217)
	})
}

func TestPowOfNegativeBases(t *testing.T) {
	onBothBackends(t, func(r rig) {
		y := r.Pow(of(r, []float32{-3, -3, -3, -3, 0, 0}), of(r, []float32{2, 3, -1, 0.5, 0, -1}))
		want(r, y, 9, -27, -1.0/3, nan, 1, inf)
	})
}

func TestEmptyBroadcasts(t *testing.T) {
	onBothBackends(t, func(r rig) {
		y := r.Add(r.Zeros([]int{0, 3}, with.Device(r.device)), r.Ones([]int{1, 3}, with.Device(r.device)))
		if !slices.Equal(y.Sizes(), []int{0, 3}) {
			r.t.Errorf("got sizes %v, want [0 3]", y.Sizes())
		}
	})
}

func TestOverlappingWrites(t *testing.T) {
	onBothBackends(t, func(r rig) {
		x := of(r, []float32{1, 2, 3, 4})
		wantError(r.t, errorOf(r.Call("aten::add_.Tensor", r.Narrow(x, 0, 1, 3), r.Narrow(x, 0, 0, 3))),
			aten.ErrArgument, "overlaps")
		expanded := r.Expand(r.Narrow(x, 0, 0, 1), []int{3})
		wantError(r.t, errorOf(r.Call("aten::add_.Tensor", expanded, 1)), aten.ErrArgument, "share memory")
		want[float32](r, x, 1, 2, 3, 4)
		r.ZeroInPlace(expanded)
		want[float32](r, x, 0, 2, 3, 4)
	})
}

func TestDataErrorsLeaveTheDeviceUsable(t *testing.T) {
	onBothBackends(t, func(r rig) {
		x := of(r, []int32{6, 7})
		wantError(r.t, errorOf(r.Call("aten::floor_divide", x, of(r, []int32{2, 0}))), aten.ErrZeroDivision)
		wantError(r.t, errorOf(r.Call("aten::floor_divide_.Tensor", x, of(r, []int32{2, 0}))), aten.ErrZeroDivision)
		wantError(r.t, errorOf(r.Call("aten::remainder_.Scalar", x, 0)), aten.ErrZeroDivision)
		wantError(r.t, errorOf(r.Call("aten::index_select", x, 0, of(r, []int64{1 << 40}))), aten.ErrIndex)
		tooLarge := r.ScalarTensor(1<<40, with.DType(aten.Int64), with.Device(r.device))
		wantError(r.t, errorOf(r.Call("aten::masked_fill_.Tensor", x, of(r, []bool{true}), tooLarge)), aten.ErrOverflow)
		want[int32](r, r.FloorDivide(x, of(r, []int32{2, -2})), 3, -4)
	})
}

func TestActivationsAtTheEndsOfTheRange(t *testing.T) {
	onBothBackends(t, func(r rig) {
		const top = math.MaxFloat32
		want[float32](r, r.Tanh(of(r, []float32{-top, -120, 120, top})), -1, -1, 1, 1)
		x := of(r, []float32{-top, -120, 120, top})
		want[float32](r, r.Sigmoid(x), 0, 0, 1, 1)
		tanhGelu := r.Gelu(x, with.Approximate("tanh"))
		for _, y := range []*aten.Tensor{r.Gelu(x), tanhGelu, r.Softplus(x), r.Mish(x), r.Silu(x)} {
			want[float32](r, y, 0, 0, 120, top)
		}
	})
}

func TestCPUTensorsBesideADevice(t *testing.T) {
	r := newRig(t, "vulkan")
	x, mask := of(r, []float32{1, 2}), r.Adopt(aten.FromSlice([]bool{true, false}))
	want[float32](r, r.Mul(x, r.Adopt(aten.FromScalar[float32](3))), 3, 6)
	if r.Fallbacks() != 0 {
		t.Errorf("a 0-dim CPU tensor counted as %d uses of the fallback", r.Fallbacks())
	}
	y := r.MaskedFill(x, mask, 9)
	if want[float32](r, y, 9, 2); y.Device().String() != "vulkan" || r.Fallbacks() != 1 {
		t.Errorf("got a result on %v and %d uses of the fallback, want vulkan and 1", y.Device(), r.Fallbacks())
	}
	host := r.Adopt(aten.FromSlice([]float32{1, 2}))
	wantError(t, errorOf(r.Call("aten::add_.Tensor", host, x)), aten.ErrDevice, "self", "other", "cpu", "vulkan")
	wantError(t, errorOf(r.Call("aten::add.Tensor", x, r.To(host, with.Device("meta")))),
		aten.ErrDevice, "self", "other")
	r.ForbidFallback()
	wantError(t, errorOf(r.Call("aten::masked_fill.Scalar", x, mask, 9)), aten.ErrFallback, "mask")
}
