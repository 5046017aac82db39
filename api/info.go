package api

import (
	"slices"
	"strings"
)

// Info describes a device.
type Info struct {
	Name    string
	Kind    Kind
	Driver  string // its name and version
	Version string // of Vulkan
	// Lacks lists what the device would need for Open to accept it. It is empty for a usable device.
	Lacks    []string
	Features Features
	Limits   Limits
	// Matrices lists the products that [CooperativeMatrix] offers within a subgroup, and FlexibleMatrices those
	// that [CooperativeMatrix2] offers within a work group, whose sizes may be any multiples of those given.
	Matrices, FlexibleMatrices []MatrixShape
}

// Kind is the class of a device. Better classes come first.
type Kind int

// The kinds of device.
const (
	Discrete Kind = iota
	Integrated
	Virtual
	Other
	Software
)

// String returns the kind's name in lower case.
func (k Kind) String() string {
	return [...]string{"discrete", "integrated", "virtual", "other", "software"}[k]
}

// Features is a set of optional abilities. 64-bit integers, and storage of 8- and 16-bit values, are not among them,
// since every usable device has those.
type Features uint32

// The optional features, with the flags of Vulkan that each stands for.
const (
	Float64             Features = 1 << iota // shaderFloat64
	Float16                                  // shaderFloat16
	SmallIntegers                            // shaderInt8 and shaderInt16
	Int64Atomics                             // shaderBufferInt64Atomics
	Subgroups                                // shaderSubgroupExtendedTypes, with vote, ballot, sums and shuffles
	SubgroupSizeControl                      // subgroupSizeControl and computeFullSubgroups
	CooperativeMatrix                        // cooperativeMatrix, maintenance4, vulkanMemoryModel and its DeviceScope
	CooperativeMatrix2                       // all of VK_NV_cooperative_matrix2
	BFloat16                                 // shaderBFloat16Type and shaderBFloat16CooperativeMatrix
	Timestamps                               // none; see [Device.StartProfile]
)

var featureNames = []string{
	"float64", "float16", "small-integers", "int64-atomics", "subgroups", "subgroup-size-control",
	"cooperative-matrix", "cooperative-matrix2", "bfloat16", "timestamps",
}

// Has reports whether f includes all of want.
func (f Features) Has(want Features) bool { return f&want == want }

// String lists the features by name.
func (f Features) String() string {
	var names []string
	for i, name := range featureNames {
		if f.Has(1 << i) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

// featureNamed returns the feature of that name, or none.
func featureNamed(name string) Features {
	if i := slices.Index(featureNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Limits holds the sizes that a device allows or prefers.
type Limits struct {
	Memory          int64     // bytes in the largest heap of device memory
	Allocation      int64     // bytes in one allocation
	Allocations     uint32    // that the driver may have at once, each of which holds many of ours
	Push            int       // words in [Job.Push]; at least 28
	Groups          [3]uint32 // work groups along each axis of a job
	GroupSize       [3]uint32 // invocations along each axis of a work group
	Invocations     uint32    // invocations in a work group; at least 128
	SharedMemory    uint32    // bytes for a work group; at least 16384
	SubgroupSize    uint32    // the default
	MinSubgroupSize uint32
	MaxSubgroupSize uint32
	Subgroups       uint32 // in a work group, when their size is asked for
	Processors      uint32 // multiprocessors, or 0 where the driver does not say
}

// lower brings the limits down to those that Vulkan guarantees.
func (l *Limits) lower() {
	l.Allocation = min(l.Allocation, 1<<30)
	l.Allocations = 4096
	l.Groups = [3]uint32{65535, 65535, 65535}
	l.GroupSize = [3]uint32{128, 128, 64}
	l.Push = minPushWords - pushHeader
	l.Invocations = 128
	l.SharedMemory = 16384
}
