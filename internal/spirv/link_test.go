package spirv_test

import (
	"slices"
	"testing"

	"github.com/aten/aten/internal/spirv"
)

// That linked modules are valid, and compute what they should, is tested by running them in package vulkan.
func TestLink(t *testing.T) {
	code := load(t, "reduce.f32")
	m, err := spirv.Parse(code)
	if err != nil {
		t.Fatal(err)
	}
	size := func(define func(b *spirv.Body)) (int, error) {
		l := m.NewLinker()
		define(l.Define("finish"))
		linked, err := l.Link()
		return len(linked), err
	}
	plain, _ := size(func(b *spirv.Body) { b.Return(b.Param(0)) })
	withSine, err := size(func(b *spirv.Body) {
		b.Return(b.Call("bits_float32", b.Call("op_sin", b.Call("from_float32", b.Param(0)))))
	})
	if err != nil || plain >= withSine || withSine > len(code)*2/3 {
		t.Errorf("%d bytes became %d, and %d with a sine: %v", len(code), plain, withSine, err)
	}
	for name, define := range map[string]func(b *spirv.Body){
		"unknown function":  func(b *spirv.Body) { b.Call("nothing") },
		"unknown overload":  func(b *spirv.Body) { b.Call("op_sin", b.Uint(1)) },
		"unknown parameter": func(b *spirv.Body) { b.Param(1) },
		"wrong result":      func(b *spirv.Body) { b.Return(b.Uint(1)) },
	} {
		if _, err := size(define); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestFreeze(t *testing.T) {
	m, err := spirv.Parse(load(t, "product.f32"))
	if err != nil {
		t.Fatal(err)
	}
	const cells = 23 // the constant that is the length of the shared array
	l := m.NewLinker()
	l.Freeze(cells, 7)
	linked, err := l.Link()
	if err != nil {
		t.Fatal(err)
	}
	if _, shared := decode(t, linked).WorkGroup(slices.Repeat([]uint32{1}, cells+1)); shared != 7*16 {
		t.Errorf("the shared array has %d bytes", shared)
	}
}
