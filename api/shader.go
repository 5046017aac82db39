package api

import (
	"github.com/aten/aten/api/internal/vk"
	"github.com/aten/aten/internal/spirv"
)

// capabilityFeatures maps SPIR-V's capabilities, by their numbers, to the features that they need.
var capabilityFeatures = map[uint32]Features{
	9: Float16, 10: Float64, 12: Int64Atomics, 22: SmallIntegers, 39: SmallIntegers,
	62: Subgroups, 63: Subgroups, 64: Subgroups, 65: Subgroups, 66: Subgroups,
	5116: BFloat16, 5118: BFloat16, 5345: CooperativeMatrix, 5346: CooperativeMatrix, 6022: CooperativeMatrix,
	5430: CooperativeMatrix2, 5431: CooperativeMatrix2, 5432: CooperativeMatrix2, 5433: CooperativeMatrix2,
	5434: CooperativeMatrix2, 5439: CooperativeMatrix2,
}

// Shader is a SPIR-V module with one compute entry point, named main. It uses no descriptors; [Job] describes its push
// constants. A Shader belongs to no device.
type Shader struct {
	name  string
	code  spirv.Code
	needs Features
}

// NewShader checks the outline of a module, which must otherwise be valid: drivers trust what they are given. The name
// appears in errors and profiles. Of Vulkan's optional features, [Open] enables only those among [Features].
//
// Unless a module of SPIR-V 1.4 or later sets float controls of its own, drivers that are able to are told to keep its
// signed zeros, infinities, NaNs and float32 denormals.
func NewShader(name string, module []byte) (*Shader, error) {
	code, err := spirv.Decode(module)
	if err != nil {
		return nil, errorf(ErrInvalid, "shader %s: %v", name, err)
	}
	s := &Shader{name: name, code: code}
	for capability := range code.Capabilities() {
		s.needs |= capabilityFeatures[capability]
	}
	return s, nil
}

// Needs returns the optional features that the shader uses.
func (s *Shader) Needs() Features { return s.needs }

// codeFor returns the module with the float controls that an adapter has.
func (s *Shader) codeFor(a *adapter) spirv.Code {
	var controls []spirv.FloatControl
	keep := func(able vk.Bool, control spirv.FloatControl) {
		if able == vk.True {
			controls = append(controls, control)
		}
	}
	p := &a.props12
	keep(p.ShaderSignedZeroInfNanPreserveFloat32, spirv.KeepSpecials(32))
	keep(p.ShaderSignedZeroInfNanPreserveFloat64, spirv.KeepSpecials(64))
	keep(p.ShaderSignedZeroInfNanPreserveFloat16, spirv.KeepSpecials(16))
	if p.DenormBehaviorIndependence != vk.ShaderFloatControlsIndependenceNone {
		keep(p.ShaderDenormPreserveFloat32, spirv.KeepDenormals(32))
	}
	return s.code.WithFloatControls(controls)
}
