package vulkan

import (
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// TestHuge takes a matrix of more than 2^32 bytes, whose element i is i modulo 251, through each kind of addressing.
func TestHuge(t *testing.T) {
	const rows, columns, n, period = 70001, 65539, 70001 * 65539, 251
	d := testDevice(t)
	if d.info.Limits.Allocation < n || d.info.Limits.Memory < 3*n {
		t.Skip("the device has too little memory")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	alloc := func(dtype tensor.DType, sizes ...int) backend.Operand {
		b, err := d.scratch(tensor.Numel(sizes) * dtype.Size())
		must(err)
		t.Cleanup(func() { d.release(b) })
		return backend.Operand{Block: b, DType: dtype, Sizes: sizes, Strides: tensor.AppendStrides(nil, sizes)}
	}
	expect := func(what string, o backend.Operand, i, want int) {
		t.Helper()
		data := make([]byte, o.DType.Size())
		must(d.Download(data, o.Block, i*len(data)))
		if got := o.DType.Load(data, 0).Int(); got != int64(want) {
			t.Errorf("%s: element %d is %d, want %d", what, i, got, want)
		}
	}
	run := func(p *expr.Program, out backend.Operand, in ...backend.Operand) {
		must(d.Pointwise(&backend.Pointwise{Map: backend.Map{Program: p, In: in}, Out: []backend.Operand{out}}))
	}
	bytes := expr.Copy(tensor.Uint8, tensor.Uint8)

	x, y := alloc(tensor.Uint8, n), alloc(tensor.Uint8, columns, rows)
	var b expr.Builder
	i := b.Input(0).Load()
	b.Store(i.Rem(i.Const(period)), tensor.Uint8)
	run(b.Program(), x, backend.Operand{Sizes: x.Sizes, Strides: x.Strides})
	run(bytes, y, restride(x, y.Sizes, 1, columns))
	for _, i := range []int{0, 1<<31 + 5, 1<<32 + 7, n - 1} {
		expect("fill", x, i, i%period)
		expect("transposition", y, i, (i%rows*columns+i/rows)%period)
	}

	result, index := alloc(tensor.Int64, 1), alloc(tensor.Int64, 1)
	all := []backend.Operand{restride(y, []int{1, n}, 0, 1)}
	sum := backend.Map{Program: expr.Copy(tensor.Uint8, tensor.Int64), In: all}
	must(d.Reduce(&backend.Reduce{Map: sum, Kept: 1, Out: result}))
	expect("sum", result, 0, n/period*period*(period-1)/2+n%period*(n%period-1)/2)

	const marked = 1<<32 + 12345
	must(d.Upload(y.Block, marked, []byte{255}))
	must(d.Reduce(&backend.Reduce{
		Map: backend.Map{Program: bytes, In: all}, Op: backend.Max, Kept: 1, Out: result, Indices: index,
	}))
	expect("argmax", index, 0, marked)

	window, value := restride(x, []int{1}, 0), alloc(tensor.Uint8, 1)
	window.Window = n
	b = expr.Builder{}
	b.Store(b.Input(tensor.Uint8).Gather(b.Input(tensor.Int64).Load()), tensor.Uint8)
	run(b.Program(), value, window, index)
	expect("gather", value, 0, marked%period)
	must(d.Scatter(&backend.Scatter{Op: backend.Sum, In: value, Offsets: index, Out: window}))
	expect("scatter", x, marked, marked%period*2%256)
}
