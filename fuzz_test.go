package aten_test

import (
	"errors"
	"math"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A script turns the fuzzer's bytes into arguments. Once they run out, it makes plain ones.
type script struct {
	data []byte
	s    *aten.Scope
	on   aten.Keyword
	made []*aten.Tensor
}

func (p *script) next(n int) int {
	if len(p.data) == 0 {
		return 0
	}
	b := p.data[0]
	p.data = p.data[1:]
	return int(b) % n
}

func oneOf[T any](p *script, choices ...T) T { return choices[p.next(len(choices))] }

func listOf[T any](p *script, item func() T) []T {
	list := make([]T, oneOf(p, 2, 1, 0, 3, 4, 5, 6))
	for i := range list {
		list[i] = item()
	}
	return list
}

func (p *script) integer() int {
	return oneOf(p, 1, 0, 2, -1, 3, 4, -2, 7, 64, 1000, 1<<31, -1<<31, 1<<40, 1<<62, math.MaxInt, math.MinInt)
}

func (p *script) float() float64 {
	return oneOf(p, 0.5, 0, 1, 2, -1.5, 1e-300, 1e9, 1e300, math.Inf(1), math.Inf(-1), math.NaN())
}

func (p *script) tensor() *aten.Tensor {
	if len(p.made) > 0 && p.next(4) == 3 {
		return oneOf(p, p.made...)
	}
	dtype := oneOf(p, append([]aten.DType{aten.Float32, aten.Float32, aten.Int64}, tensor.DTypes()...)...)
	sizes := listOf(p, func() int { return oneOf(p, 2, 1, 3, 4, 0) })
	strides := tensor.AppendStrides(nil, sizes)
	for d := range strides {
		strides[d] = oneOf(p, strides[d], strides[d], strides[d], 0, 1, 2*strides[d])
	}
	offset := p.next(3)
	values := p.s.MulScalar(p.s.Arange(offset+tensor.Span(sizes, strides)), oneOf(p, 0, 1, -1, 1<<40))
	storage := p.s.To(values, with.DType(dtype), p.on)
	p.made = append(p.made, p.s.AsStrided(storage, sizes, strides, with.StorageOffset(offset)))
	return p.made[len(p.made)-1]
}

// value returns something of the given kind, or now and then of another.
func (p *script) value(kind dispatch.Kind) any {
	if p.next(32) == 31 {
		kind = dispatch.Kind(p.next(int(dispatch.KindBools) + 1))
	}
	switch kind {
	case dispatch.KindTensor:
		return p.tensor()
	case dispatch.KindInt:
		return p.integer()
	case dispatch.KindFloat:
		return oneOf[any](p, p.float(), p.integer(), true)
	case dispatch.KindBool:
		return p.next(2) == 1
	case dispatch.KindString:
		return oneOf(p, "sum", "floor", "tanh", "same", "reflect", "circular", "amax",
			"ij,jk", "...a,a->...", "aa->a", "")
	case dispatch.KindDType:
		return oneOf(p, tensor.DTypes()...)
	case dispatch.KindDevice:
		return p.on.Value
	case dispatch.KindMemoryFormat:
		return tensor.MemoryFormat(p.next(6))
	case dispatch.KindTensors:
		return listOf(p, p.tensor)
	case dispatch.KindInts:
		return listOf(p, p.integer)
	case dispatch.KindFloats:
		return listOf(p, p.float)
	case dispatch.KindBools:
		return listOf(p, func() bool { return p.next(2) == 1 })
	}
	return nil
}

// fuzzCalls checks that any call gives an error or results that can be read, and never a panic.
func fuzzCalls(f *testing.F, device string, everyNth int) {
	ops := builtIn()
	for i := 0; i < len(ops); i += everyNth {
		f.Add(uint16(i), []byte{})
		f.Add(uint16(i), []byte(ops[i].Schema().String()))
	}
	f.Fuzz(func(t *testing.T, which uint16, data []byte) {
		needDevice(t, device)
		op, p := ops[int(which)%len(ops)], script{data: data, s: aten.NewScope(), on: with.Device(device)}
		defer p.s.Close()
		p.s.LimitMemory(16 << 20)
		var args []any
		for _, a := range op.Schema().Args {
			if omit := (a.HasDefault() || a.Type.Optional) && p.next(2) == 0; !omit {
				args = append(args, aten.Kw(a.Name, p.value(a.Type.Kind())))
			} else if !a.HasDefault() {
				args = append(args, aten.Kw(a.Name, nil))
			}
		}
		if p.s.Err() != nil {
			t.Fatal(p.s.Err())
		}
		results, err := p.s.Call(op.Name(), args...)
		if errors.Is(err, aten.ErrPanic) || errors.Is(err, aten.ErrDeviceLost) {
			t.Fatalf("%v with %v", err, args)
		}
		for _, r := range results {
			for x := range r.EachTensor {
				if x.Numel() < 1<<16 {
					if _, err := aten.ToBytes(x); err != nil {
						t.Fatalf("%s with %v gave a result that cannot be read: %v", op, args, err)
					}
				}
			}
		}
	})
}

func FuzzCallOnCPU(f *testing.F) { fuzzCalls(f, "cpu", 1) }

func FuzzCallOnVulkan(f *testing.F) { fuzzCalls(f, "vulkan", 25) }
