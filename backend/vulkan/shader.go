package vulkan

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/aten/aten/api"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/glsl"
	"github.com/aten/aten/internal/spirv"
)

// A definition fills the stubs of a module. It is nil for one that has none.
type definition func(*spirv.Linker)

type shaderKey struct {
	module    string
	program   *expr.Program
	variant   string
	pushWords int
}

// shaders holds every shader made so far. Devices share them.
var shaders = struct {
	sync.RWMutex
	made    map[shaderKey]*api.Shader
	modules map[string]*spirv.Module
}{made: map[shaderKey]*api.Shader{}, modules: map[string]*spirv.Module{}}

// shader returns a module of package glsl with the stubs that define fills. It is made once for each program and
// variant, which must between them determine all that define does.
func (d *Device) shader(module string, program *expr.Program, variant []byte, define definition) (*api.Shader, error) {
	pushWords := d.info.Limits.Push
	key := shaderKey{module, program, unsafe.String(unsafe.SliceData(variant), len(variant)), pushWords}
	shaders.RLock()
	s := shaders.made[key]
	shaders.RUnlock()
	if s != nil {
		return s, nil
	}
	shaders.Lock()
	defer shaders.Unlock()
	if s := shaders.made[key]; s != nil {
		return s, nil
	}
	s, err := link(module, pushWords, define)
	if err != nil {
		return nil, fmt.Errorf("vulkan: linking %s: %w", module, err)
	}
	shaders.made[shaderKey{module, program, string(variant), pushWords}] = s
	return s, nil
}

// link needs the lock on shaders.
func link(module string, pushWords int, define definition) (*api.Shader, error) {
	m := shaders.modules[module]
	if m == nil {
		code, err := glsl.Load(module)
		if err != nil {
			return nil, err
		}
		if m, err = spirv.Parse(code); err != nil {
			return nil, err
		}
		shaders.modules[module] = m
	}
	linker := m.NewLinker()
	linker.Freeze(pushWordsConstant, uint32(pushWords))
	if define != nil {
		define(linker)
	}
	code, err := linker.Link()
	if err != nil {
		return nil, err
	}
	return api.NewShader(module, code)
}

// precisions names the two modules of a shader that has the variants f32 and f64.
type precisions struct{ f32, f64 string }

func precisionsOf(name string) precisions { return precisions{name + ".f32", name + ".f64"} }

func (p precisions) pick(double bool) string {
	if double {
		return p.f64
	}
	return p.f32
}
