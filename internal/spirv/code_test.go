package spirv_test

import (
	"slices"
	"testing"

	"github.com/aten/aten/glsl"
	"github.com/aten/aten/internal/spirv"
)

func load(t testing.TB, module string) []byte {
	t.Helper()
	data, err := glsl.Load(module)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode(t *testing.T, data []byte) spirv.Code {
	t.Helper()
	code, err := spirv.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestWorkGroup(t *testing.T) {
	for _, c := range []struct {
		module    string
		constants map[int]uint32
		shared    uint64
	}{
		{"pointwise.f32", map[int]uint32{0: 64}, 0},
		{"reduce.f32", map[int]uint32{0: 64}, 64 * (8 + 4)},
		{"tile.f32", map[int]uint32{0: 64, 8: 16, 9: 32, 10: 3, 11: 2}, 3 * 16 * 17 * 4},
		{"radix", map[int]uint32{0: 256}, (256 + 256) * 4},
		{"radix", map[int]uint32{0: 256, 7: 1}, (16*256 + 256) * 4},
		{"product.f64", map[int]uint32{0: 64, 23: 100}, 100 * 32},
		{"product.f16", map[int]uint32{0: 128, 23: 100}, 100 * 16}, // whose size is in an execution mode
	} {
		constants := make([]uint32, 32)
		for id, value := range c.constants {
			constants[id] = value
		}
		size, shared := decode(t, load(t, c.module)).WorkGroup(constants)
		if size != [3]uint32{constants[0], 1, 1} || shared != c.shared {
			t.Errorf("%s with %v: got %v and %d bytes, want %d", c.module, c.constants, size, shared, c.shared)
		}
	}
}

func TestFloatControlsAreAddedOnce(t *testing.T) {
	plain := decode(t, load(t, "probe"))
	controls := []spirv.FloatControl{spirv.KeepSpecials(32), spirv.KeepDenormals(32)}
	once := plain.WithFloatControls(controls)
	if added := len(slices.Collect(once.Capabilities())) - len(slices.Collect(plain.Capabilities())); added != 2 {
		t.Errorf("%d capabilities were added", added)
	}
	if !slices.Equal(once.WithFloatControls(controls), once) {
		t.Error("a module that has controls was given more")
	}
}

// Users bring modules of their own, so whatever Decode accepts must be safe to look into.
func FuzzDecode(f *testing.F) {
	probe := load(f, "probe")
	f.Add(probe)
	f.Add(probe[:len(probe)/8*4])
	f.Fuzz(func(_ *testing.T, data []byte) {
		if code, err := spirv.Decode(data); err == nil {
			code.WithFloatControls([]spirv.FloatControl{spirv.KeepSpecials(32)}).WorkGroup([]uint32{1, 2})
		}
	})
}
