package agree

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// reference calls op on the CPU with a vector of dtype, and then other arguments.
func reference(t *testing.T, op string, dtype tensor.DType, values []float64, args ...any) *Reference {
	t.Helper()
	data := make([]byte, len(values)*dtype.Size())
	for i, v := range values {
		dtype.Store(data, i, tensor.FloatScalar(v))
	}
	c := &replay.Case{Step: replay.Step{Op: "aten::" + op}, Storages: []replay.Storage{{DType: dtype, Data: data}}}
	c.Args = []replay.Value{{Tensor: &replay.Tensor{Shape: []int{len(values)}, View: &replay.View{Stride: []int{1}}}}}
	for _, arg := range args {
		c.Args = append(c.Args, replay.Value{Plain: dispatch.ValueOf(arg)})
	}
	r, err := OnCPU(c)
	if err != nil || r.Err != nil {
		t.Fatal(op, err, r)
	}
	return r
}

func TestToleranceFollowsTheWork(t *testing.T) {
	values := []float64{1000, -1000, 24}
	for _, test := range []struct {
		op         string
		dtype      tensor.DType
		args       []any
		rtol, atol float64
	}{
		{"flip", tensor.Float32, []any{[]int{0}}, 0, 0},
		{"sum", tensor.Int32, nil, 0, 0},
		{"sin", tensor.Float32, nil, 1.3e-6, 1e-5},
		{"sin", tensor.BFloat16, nil, 1.6e-2, 1e-5},
		{"sum", tensor.Float32, nil, 1.3e-6, 2024 * 0x1p-22},
		{"sum", tensor.Float16, nil, 1e-3, 24 * 0x1p-10},
		{"sum", tensor.Float64, nil, 1e-7, 1e-7},
		{"prod", tensor.Float32, nil, 2e-5, 1e-5},
		{"log_softmax.int", tensor.Float32, []any{0}, 2e-5, 1e-3},
	} {
		got := reference(t, test.op, test.dtype, values, test.args...).tolerance()
		if got.Relative != test.rtol || math.Abs(got.Absolute-test.atol) > 1e-12 {
			t.Errorf("%s of %v: got %+v, want %v and %v", test.op, test.dtype, got, test.rtol, test.atol)
		}
	}
}

// off returns the reference's own outcome, with a change to the first element of its only result.
func off(r *Reference, by float64) *replay.Outcome {
	result := *r.Case.Out[0].Tensor
	result.Data = slices.Clone(result.Data)
	result.DType.Store(result.Data, 0, tensor.FloatScalar(result.DType.Load(result.Data, 0).Float()+by))
	return &replay.Outcome{Out: []replay.Value{{Tensor: &result}}}
}

func TestOnlyIllConditionedElementsAreExcused(t *testing.T) {
	// The spread of these is a few units in their last place, so their variance is mostly rounding.
	narrow := []float64{1e6, 1e6 + 0.125, 1e6 + 0.25}
	for _, test := range []struct {
		op     string
		values []float64
		by     float64
		passes bool
	}{
		{"var", narrow, 0.005, true},
		{"var", narrow, 50, false},
		{"var", []float64{0, 0.125, 0.25}, 0.005, false},
		{"sin", narrow, 0.005, false}, // one instruction is held to its own accuracy, however steep it is
	} {
		r := reference(t, test.op, tensor.Float32, test.values)
		if v := r.Judge(off(r, test.by), nil); (v.Err == nil) != test.passes || (v.Excused == 1) != test.passes {
			t.Errorf("%s of %v, off by %v: %+v", test.op, test.values, test.by, v)
		}
	}
}
