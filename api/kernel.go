package api

import "github.com/aten/aten/internal/spirv"

// Kernel is a shader with the settings that are fixed when its pipeline is built.
type Kernel struct {
	Shader *Shader
	// Constants holds the specialization constants, by id from 0. Each is 32 bits wide.
	Constants []uint32
	// SubgroupSize, if not zero, asks for full subgroups of that size, which must divide the work group's width.
	// It needs the feature [SubgroupSizeControl].
	SubgroupSize uint32
}

// fits returns why an adapter cannot run the kernel, if so. Drivers need not check any of this.
func (k Kernel) fits(a *adapter) error {
	s, limits := k.Shader, &a.Limits
	if missing := s.needs &^ a.Features; missing != 0 {
		return errorf(ErrUnsupported, "shader %s needs %v", s.name, missing)
	}
	if v := s.code.Version(); v > spirv.Version16 || v == spirv.Version16 && a.apiVersion < vulkan13 {
		return errorf(ErrUnsupported, "shader %s is of a newer SPIR-V than Vulkan %s has", s.name, a.Version)
	}
	size, shared := s.code.WorkGroup(k.Constants)
	invocations := uint64(size[0]) * uint64(size[1]) * uint64(size[2])
	if size[0] > limits.GroupSize[0] || size[1] > limits.GroupSize[1] || size[2] > limits.GroupSize[2] ||
		invocations > uint64(limits.Invocations) {
		return errorf(ErrUnsupported, "shader %s: a work group of %v, of at most %v and %d invocations",
			s.name, size, limits.GroupSize, limits.Invocations)
	}
	if shared > uint64(limits.SharedMemory) {
		return errorf(ErrUnsupported, "shader %s: %d bytes of shared memory, of at most %d",
			s.name, shared, limits.SharedMemory)
	}
	if n := k.SubgroupSize; n != 0 && (!a.Features.Has(SubgroupSizeControl) || n&(n-1) != 0 ||
		n < limits.MinSubgroupSize || n > limits.MaxSubgroupSize ||
		size[0]%n != 0 || invocations/uint64(n) > uint64(limits.Subgroups)) {
		return errorf(ErrUnsupported, "shader %s: subgroups of %d in a work group of %v", s.name, n, size)
	}
	return nil
}
