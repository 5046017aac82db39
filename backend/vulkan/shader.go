package vulkan

import (
	"sync"
	"unsafe"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan/internal/spirv"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/glsl"
)

// A shader is ready for the runtime, or has the reason why not.
type shader struct {
	*api.Shader
	err error
}

type shaderKey struct {
	module  string
	program *expr.Program
	variant string
}

// shaders holds every shader made so far. Devices share them.
var shaders = struct {
	sync.RWMutex
	made    map[shaderKey]shader
	modules map[string]*spirv.Module
}{made: map[shaderKey]shader{}, modules: map[string]*spirv.Module{}}

// compiled returns a module of package glsl that has no stubs to fill.
func compiled(module string) shader { return linked(module, nil, nil, func(*spirv.Linker) {}) }

// linked returns a module of package glsl with the stubs that define fills. It is made once for each program and
// variant, which must between them determine all that define does.
func linked(module string, program *expr.Program, variant []byte, define func(*spirv.Linker)) shader {
	key := shaderKey{module, program, unsafe.String(unsafe.SliceData(variant), len(variant))}
	shaders.RLock()
	s, ok := shaders.made[key]
	shaders.RUnlock()
	if ok {
		return s
	}
	shaders.Lock()
	defer shaders.Unlock()
	if s, ok = shaders.made[key]; !ok {
		s.Shader, s.err = link(module, define)
		shaders.made[shaderKey{module, program, string(variant)}] = s
	}
	return s
}

// link needs the lock on shaders.
func link(module string, define func(*spirv.Linker)) (*api.Shader, error) {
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
	define(linker)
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
