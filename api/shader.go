package api

import (
	"encoding/binary"
	"slices"

	"github.com/aten/aten/api/internal/vk"
)

// Numbers from the SPIR-V specification.
const (
	spirvMagic  = 0x07230203
	spirv14     = 0x00010400
	spirv16     = 0x00010600
	headerWords = 5

	opEntryPoint    = 15
	opExecutionMode = 16
	opCapability    = 17

	capabilityDenormPreserve, modeDenormPreserve   = 4464, 4459
	capabilitySpecialPreserve, modeSpecialPreserve = 4466, 4461 // signed zeros, infinities and NaNs
	lastFloatCapability                            = 4468
)

// capabilityFeatures maps SPIR-V's capabilities to the features that they need.
var capabilityFeatures = map[uint32]Features{
	9: Float16, 10: Float64, 12: Int64Atomics, 22: SmallIntegers, 39: SmallIntegers,
	62: Subgroups, 63: Subgroups, 64: Subgroups, 65: Subgroups, 66: Subgroups,
	5116: BFloat16, 5118: BFloat16, 6022: CooperativeMatrix,
	5430: CooperativeMatrix2, 5431: CooperativeMatrix2, 5432: CooperativeMatrix2, 5433: CooperativeMatrix2,
	5434: CooperativeMatrix2, 5439: CooperativeMatrix2,
}

// Shader is a SPIR-V module with one compute entry point, named main. It uses no descriptors; [Job] describes its push
// constants. A Shader belongs to no device.
type Shader struct {
	name          string
	code          []uint32
	needs         Features
	entry         uint32 // the entry point's id
	modesAt       int    // where its execution modes start
	floatControls bool   // whether it sets its own
}

// NewShader checks the outline of a module, which must otherwise be valid: drivers trust what they are given. The name
// appears in errors and profiles.
//
// Unless a module of SPIR-V 1.4 or later sets float controls of its own, drivers that are able to are told to keep its
// signed zeros, infinities, NaNs and float32 denormals.
func NewShader(name string, spirv []byte) (*Shader, error) {
	if len(spirv) < 4*headerWords || len(spirv)%4 != 0 || binary.LittleEndian.Uint32(spirv) != spirvMagic {
		return nil, errorf(ErrInvalid, "shader %s is not SPIR-V", name)
	}
	s := &Shader{name: name, code: make([]uint32, len(spirv)/4)}
	for i := range s.code {
		s.code[i] = binary.LittleEndian.Uint32(spirv[4*i:])
	}
	for at, n := headerWords, 0; at < len(s.code); at += n {
		if n = int(s.code[at] >> 16); n == 0 || at+n > len(s.code) {
			return nil, errorf(ErrInvalid, "shader %s is damaged at word %d", name, at)
		}
		const compute, main = 5, 'm' | 'a'<<8 | 'i'<<16 | 'n'<<24
		switch op, args := s.code[at]&0xffff, s.code[at+1:at+n]; {
		case op == opCapability && len(args) == 1:
			s.needs |= capabilityFeatures[args[0]]
			s.floatControls = s.floatControls || args[0] >= capabilityDenormPreserve && args[0] <= lastFloatCapability
		case op == opEntryPoint:
			s.modesAt = at + n
			if len(args) >= 4 && args[0] == compute && args[2] == main && args[3]&0xff == 0 {
				s.entry = args[1]
			}
		}
	}
	if s.entry == 0 {
		return nil, errorf(ErrInvalid, "shader %s has no compute entry point named main", name)
	}
	return s, nil
}

// Needs returns the optional features that the shader uses.
func (s *Shader) Needs() Features { return s.needs }

// codeFor returns the module with the float controls that an adapter has.
func (s *Shader) codeFor(a *adapter) ([]uint32, error) {
	if missing := s.needs &^ a.Features; missing != 0 {
		return nil, errorf(ErrUnsupported, "shader %s needs %v", s.name, missing)
	}
	version := s.code[1]
	if version > spirv16 || version == spirv16 && a.apiVersion < vulkan13 {
		return nil, errorf(ErrUnsupported, "shader %s is of a newer SPIR-V than Vulkan %s has", s.name, a.Version)
	}
	if s.floatControls || version < spirv14 {
		return s.code, nil
	}
	var capabilities, modes []uint32
	keep := func(able bool, capability, mode, width uint32) {
		if able {
			capabilities = append(capabilities, 2<<16|opCapability, capability)
			modes = append(modes, 4<<16|opExecutionMode, s.entry, mode, width)
		}
	}
	p := &a.props12
	keep(p.ShaderSignedZeroInfNanPreserveFloat32 == vk.True, capabilitySpecialPreserve, modeSpecialPreserve, 32)
	keep(p.ShaderSignedZeroInfNanPreserveFloat64 == vk.True, capabilitySpecialPreserve, modeSpecialPreserve, 64)
	keep(p.ShaderSignedZeroInfNanPreserveFloat16 == vk.True, capabilitySpecialPreserve, modeSpecialPreserve, 16)
	independent := p.DenormBehaviorIndependence != vk.ShaderFloatControlsIndependenceNone
	keep(p.ShaderDenormPreserveFloat32 == vk.True && independent, capabilityDenormPreserve, modeDenormPreserve, 32)
	return slices.Concat(
		s.code[:headerWords], capabilities, s.code[headerWords:s.modesAt], modes, s.code[s.modesAt:]), nil
}
