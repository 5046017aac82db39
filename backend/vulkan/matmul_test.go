package vulkan

import (
	"fmt"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/tensor"
)

func (r drawer) productDType() tensor.DType {
	return pick(r, tensor.Float32, tensor.Float32, tensor.Float16, tensor.Float16, tensor.BFloat16,
		pick(r, tensor.Float64, tensor.Int64), pick(r, tensor.Int32, tensor.Int16, tensor.Int8, tensor.Uint8))
}

// result draws the output of a product and, half of the time, an epilogue with a bias, a residual and a scalar.
func (r drawer) result(dtype tensor.DType, sizes []int, l layout) (out backend.Operand, e backend.Epilogue) {
	out = r.operand(pick(r, dtype, dtype, dtype.Wide()), sizes, l, r.whole)
	if r.IntN(2) == 0 {
		return out, e
	}
	var b expr.Builder
	sum := b.Input(dtype.Wide()).Load().Add(b.Input(dtype).Load()).Add(b.Input(dtype).Load())
	b.Store(sum.Max(b.Param(dtype.Wide())), out.DType)
	return out, backend.Epilogue{
		Program: b.Program(), Params: []tensor.Scalar{tensor.IntScalar(-20)},
		In: []backend.Operand{{}, r.operand(dtype, sizes, broadcast, r.whole), r.operand(dtype, sizes, l, r.whole)},
	}
}

func (r drawer) matMul(dtype tensor.DType, batch []int, m, n, k int) *backend.MatMul {
	sizes := func(rows, columns int) []int { return append(batch[:len(batch):len(batch)], rows, columns) }
	job := &backend.MatMul{
		A: r.operand(dtype, sizes(m, k), r.inputLayout(), r.whole),
		B: r.operand(dtype, sizes(k, n), r.inputLayout(), r.whole),
	}
	job.Out, job.Epilogue = r.result(dtype, sizes(m, n), r.outputLayout())
	return job
}

// variedMatrixDevice is like variedDevice, and also takes by turns the paths of large products.
func variedMatrixDevice(t testing.TB, seed int) *Device {
	d := variedDevice(t, seed)
	d.matrix = new(*d.matrix)
	if seed%3 == 1 {
		d.small, d.matrix.fewToCopy = 0, 0
	}
	if seed%5 == 2 {
		d.maxMadds = 1 << 17
	}
	return d
}

func TestMatMul(t *testing.T) {
	for seed := range rounds(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newDrawer(seed)
			size := func() int { return pick(r, 1, 1+r.IntN(100), 8+8*r.IntN(16), 8+8*r.IntN(16)) }
			job := r.matMul(r.productDType(), r.sizes(1+r.IntN(3), 1+r.IntN(8)), size(), size(), size())
			agree(t, variedMatrixDevice(t, seed), job, nil)
		})
	}
}

func TestMatMulOfVectors(t *testing.T) {
	for seed := range rounds(12) {
		r := newDrawer(seed)
		few, many := 1+r.IntN(maxVectorRows), pick(r, 72, 101)
		sizes := pick(r, [2]int{few, many}, [2]int{many, few})
		dtype := pick(r, tensor.Float32, tensor.BFloat16, tensor.Float64)
		job := r.matMul(dtype, []int{1 + r.IntN(2)}, sizes[0], sizes[1], pick(r, 200, 204, 333))
		agree(t, variedDevice(t, seed), job, nil)
	}
}

func TestMatMulOfGreatDepth(t *testing.T) {
	for seed, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.Int64}[:min(rounds(3), 3)] {
		agree(t, testDevice(t), newDrawer(seed).matMul(dtype, []int{2}, 5, 3, 300_001), nil)
	}
}

// Equal terms are the worst case for a running sum, since their roundings all go one way.
func TestLongFloat32SumsAreAccurate(t *testing.T) {
	const side, depth, term = 8, 1 << 15, 0.1
	d, r := testDevice(t), newDrawer(0)
	d.info = new(*d.info)
	d.info.Kind, d.maxSteps, d.matrix = api.Discrete, 256, new(matrixTuning) // a GPU with only the plainest kernel
	all := func(value float64, sizes ...int) backend.Operand {
		o := r.operand(tensor.Float32, []int{1}, dense, func() tensor.Scalar { return tensor.FloatScalar(value) })
		return restride(o, sizes, 0, 0, 0)
	}
	job := &backend.MatMul{
		A: all(term, 1, side, depth), B: all(1, 1, depth, side),
		Out: r.operand(tensor.Float32, []int{1, side, side}, dense, r.whole),
	}
	agree(t, d, job, func(got, _ float64) bool { return within(3e-5, 0)(got, depth*term) })
}

// withOnly returns a copy of a device whose one choice is a blocking, for a dtype.
func withOnly(d *Device, b blocking, dtype tensor.DType) *Device {
	d = new(*d)
	d.matrix = new(*d.matrix)
	d.matrix.choices = []choice{{blocking: b, size: dtype.Size(), resident: 1}}
	if b.method == scalar {
		d.matrix.choices[0].size = dtype.Wide().Size()
	}
	return d
}

// TestHardwareBlockings runs, on whatever device there is, the kernels that a GPU would choose. They are slow to build
// on a software driver, so it takes them all only when thorough.
func TestHardwareBlockings(t *testing.T) {
	dtypes := map[int][]tensor.DType{2: {tensor.Float16}, 4: {tensor.Float32}, 8: {tensor.Float64}}
	for i, c := range hardwareChoices {
		for _, dtype := range dtypes[c.size] {
			t.Run(fmt.Sprint(dtype, c.blocking), func(t *testing.T) {
				large := max(c.rows, c.columns) > 32 || c.stretch > 64 || c.ahead > 4
				if !vulkantest.Thorough() && (testing.Short() || large) {
					t.Skip("set ATEN_THOROUGH")
				}
				t.Parallel()
				testBlocking(t, c.blocking, dtype, i)
			})
		}
	}
}

func testBlocking(t *testing.T, b blocking, dtype tensor.DType, seed int) {
	d, r := withOnly(testDevice(t), b, dtype), newDrawer(seed)
	d.small = 0
	m, n, k := b.rows+1, b.columns+8, 328
	job := &backend.MatMul{
		A: r.operand(dtype, []int{1, m, k}, dense, r.whole),
		B: r.operand(dtype, []int{1, k, n}, dense, r.whole),
	}
	if b.across == 1 || b.method != vector && seed%2 == 0 {
		job.B.Strides = []int{0, 1, k}
	}
	job.Out, job.Epilogue = r.result(dtype, []int{1, m, n}, dense)
	copies := newMirror(t, d)
	defer copies.free()
	if j := copies.job(job).(*backend.MatMul); d.kernelFor(matMulProduct(j, &j.A, &j.B)).blocking == plainest {
		t.Skip("the device cannot run it")
	}
	agree(t, d, job, nil)
}
