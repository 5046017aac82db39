package api

import "github.com/aten/aten/api/internal/vk"

// MatrixShape is a product of cooperative matrices: M×K by K×N, both of type Input, added to M×N of type Sum.
type MatrixShape struct {
	M, N, K     uint32
	Input, Sum  Component
	Invocations uint32 // the size of work group that a flexible shape needs
}

// Component is the type of the elements of a cooperative matrix.
type Component string

// The components that are reported.
const (
	ComponentFloat16  Component = "float16"
	ComponentBFloat16 Component = "bfloat16"
	ComponentFloat32  Component = "float32"
	ComponentInt8     Component = "int8"
	ComponentInt32    Component = "int32"
)

// probeMatrices lists the products of cooperative matrices that the adapter's features offer.
func (a *adapter) probeMatrices(in *instance) error {
	components := map[vk.ComponentTypeKHR]Component{
		vk.ComponentTypeFloat16KHR: ComponentFloat16, vk.ComponentTypeFloat32KHR: ComponentFloat32,
		vk.ComponentTypeSint8KHR: ComponentInt8, vk.ComponentTypeSint32KHR: ComponentInt32,
	}
	if a.Features.Has(BFloat16) {
		components[vk.ComponentTypeBfloat16KHR] = ComponentBFloat16
	}
	add := func(list *[]MatrixShape, s MatrixShape, types [4]vk.ComponentTypeKHR) {
		s.Input, s.Sum = components[types[0]], components[types[2]]
		if s.Input != "" && s.Sum != "" && types[0] == types[1] && types[2] == types[3] {
			*list = append(*list, s)
		}
	}
	if a.Features.Has(CooperativeMatrix) {
		type shape = vk.CooperativeMatrixPropertiesKHR
		shapes, r := vk.List(*shape{}.Ref(), func(n *uint32, p *shape) vk.Result {
			return in.vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(a.physical, n, p)
		})
		if err := check("list cooperative matrices", r); err != nil {
			return err
		}
		for _, s := range shapes {
			if s.Scope == vk.ScopeSubgroupKHR && s.SaturatingAccumulation == vk.False {
				add(&a.Matrices, MatrixShape{M: s.MSize, N: s.NSize, K: s.KSize},
					[...]vk.ComponentTypeKHR{s.AType, s.BType, s.CType, s.ResultType})
			}
		}
	}
	if a.Features.Has(CooperativeMatrix2) {
		type shape = vk.CooperativeMatrixFlexibleDimensionsPropertiesNV
		shapes, r := vk.List(*shape{}.Ref(), func(n *uint32, p *shape) vk.Result {
			return in.vk.GetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV(a.physical, n, p)
		})
		if err := check("list flexible matrices", r); err != nil {
			return err
		}
		for _, s := range shapes {
			if s.Scope == vk.ScopeWorkgroupKHR && s.SaturatingAccumulation == vk.False {
				add(&a.FlexibleMatrices, MatrixShape{
					M: s.MGranularity, N: s.NGranularity, K: s.KGranularity, Invocations: s.WorkgroupInvocations,
				}, [...]vk.ComponentTypeKHR{s.AType, s.BType, s.CType, s.ResultType})
			}
		}
	}
	return nil
}
