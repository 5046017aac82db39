package api

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aten/aten/api/internal/vk"
)

// The optional extensions, with the first version of Vulkan whose layers know them.
const (
	matrixExtension, matrixSince     = "VK_KHR_cooperative_matrix", vulkan13 | 255
	matrix2Extension, matrix2Since   = "VK_NV_cooperative_matrix2", vulkan13 | 300
	bfloat16Extension, bfloat16Since = "VK_KHR_shader_bfloat16", 1<<22 | 4<<12 | 311
)

// adapter is a physical device, as the options present it.
type adapter struct {
	Info
	physical   vk.PhysicalDevice
	apiVersion uint32
	offered    []string // extensions
	family     uint32   // of the queue
	presents   bool     // whether swapchains are asked for and offered
	tickBits   uint32   // valid in a timestamp
	core       vk.PhysicalDeviceProperties
	props12    vk.PhysicalDeviceVulkan12Properties
	memory     vk.PhysicalDeviceMemoryProperties
}

// List describes the devices in the order in which [Open] numbers them: usable ones first, and among those discrete,
// then integrated, then software.
func List(o Options) ([]Info, error) {
	in, err := newInstance(o)
	if err != nil {
		return nil, err
	}
	adapters, err := in.adapters(o)
	infos := make([]Info, len(adapters))
	for i, a := range adapters {
		infos[i] = a.Info
	}
	return infos, errors.Join(err, in.close())
}

func (in *instance) adapters(o Options) ([]*adapter, error) {
	handles, r := vk.List(0, func(n *uint32, p *vk.PhysicalDevice) vk.Result {
		return in.vk.EnumeratePhysicalDevices(in.handle, n, p)
	})
	// The loader reports drivers that found no hardware as a failure to initialize.
	if err := check("list devices", r); err != nil && r != vk.ErrorInitializationFailed {
		return nil, err
	}
	if len(handles) == 0 {
		return nil, fmt.Errorf("%w: no device: %s", ErrUnavailable, installHint)
	}
	adapters := make([]*adapter, len(handles))
	for i, handle := range handles {
		adapters[i] = &adapter{physical: handle}
		if err := adapters[i].probe(in, o); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(adapters, func(a, b *adapter) int {
		return cmp.Or(cmp.Compare(min(len(a.Lacks), 1), min(len(b.Lacks), 1)), cmp.Compare(a.Kind, b.Kind))
	})
	return adapters, nil
}

func (a *adapter) probe(in *instance, o Options) error {
	in.vk.GetPhysicalDeviceProperties(a.physical, &a.core) // all that a device of Vulkan 1.0 may be asked
	a.apiVersion = min(a.core.ApiVersion, in.version)
	a.Name, a.Kind = vk.GoString(a.core.DeviceName[:]), kindOf(a.core.DeviceType)
	a.Version = fmt.Sprintf("%d.%d", a.core.ApiVersion>>22&0x7f, a.core.ApiVersion>>12&0x3ff)
	if a.apiVersion < vulkan12 {
		a.Lacks = []string{"Vulkan 1.2"}
		return nil
	}
	offered, err := extensionNames(func(n *uint32, p *vk.ExtensionProperties) vk.Result {
		return in.vk.EnumerateDeviceExtensionProperties(a.physical, nil, n, p)
	})
	if err != nil {
		return err
	}
	since := map[string]uint32{
		matrixExtension: matrixSince, matrix2Extension: matrix2Since, bfloat16Extension: bfloat16Since,
	}
	a.offered = slices.DeleteFunc(offered, func(name string) bool { return since[name] > in.layerVersion })

	a.presents = in.surfaces && slices.Contains(a.offered, swapchainExtension)
	a.probeFeatures(in)
	a.probeLimits(in)
	a.probeQueue(in)
	a.Features &^= o.Disable
	if !a.Features.Has(Subgroups) {
		a.Features &^= SubgroupSizeControl
	}
	if !a.Features.Has(Subgroups | Float16 | CooperativeMatrix) {
		a.Features &^= CooperativeMatrix | CooperativeMatrix2 | BFloat16
	}
	if o.MinimumLimits {
		a.Limits.lower()
	}
	return a.probeMatrices(in)
}

// usable returns an error that names what the adapter lacks, if anything.
func (a *adapter) usable() error {
	if len(a.Lacks) > 0 {
		return errorf(ErrUnsupported, "%s lacks %s", a.Name, strings.Join(a.Lacks, ", "))
	}
	return nil
}

func kindOf(t vk.PhysicalDeviceType) Kind {
	switch t {
	case vk.PhysicalDeviceTypeDiscreteGpu:
		return Discrete
	case vk.PhysicalDeviceTypeIntegratedGpu:
		return Integrated
	case vk.PhysicalDeviceTypeVirtualGpu:
		return Virtual
	case vk.PhysicalDeviceTypeCpu:
		return Software
	}
	return Other
}

func (a *adapter) probeFeatures(in *instance) {
	chain := newFeatureChain(a.apiVersion, a.offered)
	in.vk.GetPhysicalDeviceFeatures2(a.physical, chain.head)
	for name, flag := range chain.required() {
		if *flag == vk.False {
			a.Lacks = append(a.Lacks, name)
		}
	}
	slices.Sort(a.Lacks)
	for feature, flags := range chain.optional() {
		if !slices.ContainsFunc(flags, func(flag *vk.Bool) bool { return *flag == vk.False }) {
			a.Features |= feature
		}
	}
}

func (a *adapter) probeLimits(in *instance) {
	props := vk.PhysicalDeviceProperties2{}.Ref()
	props11 := vk.Chain(&props.PNext, vk.PhysicalDeviceVulkan11Properties{}.Ref())
	props12 := vk.Chain(&props.PNext, vk.PhysicalDeviceVulkan12Properties{}.Ref())
	props13 := vk.PhysicalDeviceVulkan13Properties{}.Ref()
	processors := vk.PhysicalDeviceShaderSMBuiltinsPropertiesNV{}.Ref()
	if a.apiVersion >= vulkan13 {
		vk.Chain(&props.PNext, props13)
	}
	if slices.Contains(a.offered, "VK_NV_shader_sm_builtins") {
		vk.Chain(&props.PNext, processors)
	}
	in.vk.GetPhysicalDeviceProperties2(a.physical, props)
	in.vk.GetPhysicalDeviceMemoryProperties(a.physical, &a.memory)

	a.props12 = *props12
	a.Driver = strings.TrimSpace(vk.GoString(props12.DriverName[:]) + " " + vk.GoString(props12.DriverInfo[:]))
	var heap uint64
	for _, h := range a.memory.MemoryHeaps[:a.memory.MemoryHeapCount] {
		if h.Flags&vk.MemoryHeapDeviceLocalBit != 0 {
			heap = max(heap, h.Size)
		}
	}
	// Past maxMemoryAllocationSize an allocation is allowed to fail, but NVIDIA's, for one, does not.
	largest := cmp.Or(props13.MaxBufferSize, props11.MaxMemoryAllocationSize)
	a.Limits = Limits{
		Memory:          int64(heap),
		Allocation:      int64(min(heap, largest)) &^ (Alignment - 1),
		Allocations:     a.core.Limits.MaxMemoryAllocationCount,
		Push:            min(int(a.core.Limits.MaxPushConstantsSize/4), maxPushWords) - pushHeader,
		Groups:          a.core.Limits.MaxComputeWorkGroupCount,
		GroupSize:       a.core.Limits.MaxComputeWorkGroupSize,
		Invocations:     a.core.Limits.MaxComputeWorkGroupInvocations,
		SharedMemory:    a.core.Limits.MaxComputeSharedMemorySize,
		SubgroupSize:    props11.SubgroupSize,
		MinSubgroupSize: cmp.Or(props13.MinSubgroupSize, props11.SubgroupSize),
		MaxSubgroupSize: cmp.Or(props13.MaxSubgroupSize, props11.SubgroupSize),
		Subgroups:       props13.MaxComputeWorkgroupSubgroups,
		Processors:      processors.ShaderSMCount,
	}

	const operations = vk.SubgroupFeatureBasicBit | vk.SubgroupFeatureVoteBit | vk.SubgroupFeatureArithmeticBit |
		vk.SubgroupFeatureBallotBit | vk.SubgroupFeatureShuffleBit | vk.SubgroupFeatureShuffleRelativeBit
	if props11.SubgroupSupportedOperations&operations != operations {
		a.Features &^= Subgroups
	}
	if props13.RequiredSubgroupSizeStages&vk.ShaderStageComputeBit == 0 {
		a.Features &^= SubgroupSizeControl
	}
}

// probeQueue picks the first family that can compute, which is the one that drivers tune most.
func (a *adapter) probeQueue(in *instance) {
	for i, family := range a.families(in) {
		if family.QueueFlags&vk.QueueComputeBit != 0 {
			a.family, a.tickBits = uint32(i), family.TimestampValidBits
			if a.tickBits > 0 {
				a.Features |= Timestamps
			}
			return
		}
	}
	a.Lacks = append(a.Lacks, "a compute queue")
}

func (a *adapter) families(in *instance) []vk.QueueFamilyProperties {
	families, _ := vk.List(vk.QueueFamilyProperties{}, func(n *uint32, p *vk.QueueFamilyProperties) vk.Result {
		in.vk.GetPhysicalDeviceQueueFamilyProperties(a.physical, n, p)
		return vk.Success
	})
	return families
}
