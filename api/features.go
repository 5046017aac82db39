package api

import (
	"slices"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

// featureChain is Vulkan's chain of feature structures. One table of its flags serves both to ask a device what it
// has and to enable it. A structure that the device does not know is left out of the chain, and stays false.
type featureChain struct {
	head     *vk.PhysicalDeviceFeatures2
	v11      *vk.PhysicalDeviceVulkan11Features
	v12      *vk.PhysicalDeviceVulkan12Features
	v13      *vk.PhysicalDeviceVulkan13Features
	matrix   *vk.PhysicalDeviceCooperativeMatrixFeaturesKHR
	matrix2  *vk.PhysicalDeviceCooperativeMatrix2FeaturesNV
	bfloat16 *vk.PhysicalDeviceShaderBfloat16FeaturesKHR
}

func newFeatureChain(version uint32, extensions []string) *featureChain {
	head := vk.PhysicalDeviceFeatures2{}.Ref()
	c := &featureChain{
		head:     head,
		v11:      vk.Chain(&head.PNext, vk.PhysicalDeviceVulkan11Features{}.Ref()),
		v12:      vk.Chain(&head.PNext, vk.PhysicalDeviceVulkan12Features{}.Ref()),
		v13:      vk.PhysicalDeviceVulkan13Features{}.Ref(),
		matrix:   vk.PhysicalDeviceCooperativeMatrixFeaturesKHR{}.Ref(),
		matrix2:  vk.PhysicalDeviceCooperativeMatrix2FeaturesNV{}.Ref(),
		bfloat16: vk.PhysicalDeviceShaderBfloat16FeaturesKHR{}.Ref(),
	}
	if version >= vulkan13 {
		vk.Chain(&head.PNext, c.v13)
	}
	if slices.Contains(extensions, matrixExtension) {
		vk.Chain(&head.PNext, c.matrix)
	}
	if slices.Contains(extensions, matrix2Extension) {
		vk.Chain(&head.PNext, c.matrix2)
	}
	if slices.Contains(extensions, bfloat16Extension) {
		vk.Chain(&head.PNext, c.bfloat16)
	}
	return c
}

// required returns the flags without which a device is refused, by their names in Vulkan.
func (c *featureChain) required() map[string]*vk.Bool {
	return map[string]*vk.Bool{
		"bufferDeviceAddress":      &c.v12.BufferDeviceAddress,
		"shaderInt64":              &c.head.Features.ShaderInt64,
		"storageBuffer8BitAccess":  &c.v12.StorageBuffer8BitAccess,
		"storageBuffer16BitAccess": &c.v11.StorageBuffer16BitAccess,
	}
}

// optional returns the flags that each feature needs.
func (c *featureChain) optional() map[Features][]*vk.Bool {
	return map[Features][]*vk.Bool{
		Float64:             {&c.head.Features.ShaderFloat64},
		Float16:             {&c.v12.ShaderFloat16},
		SmallIntegers:       {&c.v12.ShaderInt8, &c.head.Features.ShaderInt16},
		Int64Atomics:        {&c.v12.ShaderBufferInt64Atomics},
		Subgroups:           {&c.v12.ShaderSubgroupExtendedTypes},
		SubgroupSizeControl: {&c.v13.SubgroupSizeControl, &c.v13.ComputeFullSubgroups},
		CooperativeMatrix: {
			&c.matrix.CooperativeMatrix, &c.v12.VulkanMemoryModel, &c.v12.VulkanMemoryModelDeviceScope,
			&c.v13.Maintenance4,
		},
		CooperativeMatrix2: {
			&c.matrix2.CooperativeMatrixWorkgroupScope, &c.matrix2.CooperativeMatrixFlexibleDimensions,
			&c.matrix2.CooperativeMatrixReductions, &c.matrix2.CooperativeMatrixConversions,
			&c.matrix2.CooperativeMatrixPerElementOperations, &c.matrix2.CooperativeMatrixTensorAddressing,
			&c.matrix2.CooperativeMatrixBlockLoads,
		},
		BFloat16: {&c.bfloat16.ShaderBFloat16Type, &c.bfloat16.ShaderBFloat16CooperativeMatrix},
	}
}

// createInfo asks for one queue and for the adapter's features.
func (a *adapter) createInfo() *vk.DeviceCreateInfo {
	var extensions []string
	for feature, name := range map[Features]string{
		CooperativeMatrix: matrixExtension, CooperativeMatrix2: matrix2Extension, BFloat16: bfloat16Extension,
	} {
		if a.Features.Has(feature) {
			extensions = append(extensions, name)
		}
	}
	if subset := "VK_KHR_portability_subset"; slices.Contains(a.offered, subset) {
		extensions = append(extensions, subset) // Vulkan requires this of all who see it
	}
	if a.presents {
		extensions = append(extensions, swapchainExtension)
	}
	chain := newFeatureChain(a.apiVersion, extensions)
	for _, flag := range chain.required() {
		*flag = vk.True
	}
	for feature, flags := range chain.optional() {
		for _, flag := range flags {
			if a.Features.Has(feature) {
				*flag = vk.True
			}
		}
	}
	chain.v13.Maintenance4 = vk.True // every device of Vulkan 1.3 has it, and SPIR-V 1.6 needs it
	info := vk.DeviceCreateInfo{
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: vk.DeviceQueueCreateInfo{
			QueueFamilyIndex: a.family, QueueCount: 1, PQueuePriorities: new(float32(1)),
		}.Ref(),
		EnabledExtensionCount:   uint32(len(extensions)),
		PpEnabledExtensionNames: vk.CStrings(extensions),
	}.Ref()
	info.PNext = unsafe.Pointer(chain.head)
	return info
}
