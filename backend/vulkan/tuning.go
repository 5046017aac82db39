package vulkan

import (
	"encoding/binary"

	"github.com/aten/aten/api"
	"github.com/aten/aten/tensor"
)

// tuning holds what kernels are shaped by.
type tuning struct {
	traits    uint32 // see TRAITS in common.glsl
	group     int    // the usual number of invocations in a work group
	busy      int    // invocations that keep the device busy
	maxSteps  int    // of a loop over data in one invocation
	maxItems  int    // elements in one dispatch; below 2^31, and few enough for a watchdog
	maxMadds  int    // float32 multiply-adds in one dispatch: half a second's worth on a weak GPU
	tileWords int    // of shared memory for the tiles of transposed operands
	unrolled  int    // elements that an invocation takes in straight code, or keeps in registers
	// Jobs of up to this many elements share pipelines whatever their layout, since building one takes far longer
	// than they do.
	small  int
	matrix *matrixTuning
}

// maddsPerCost is how many float32 multiply-adds count as one byte of an [api.Job]'s cost.
const maddsPerCost = 16

// tuningFor tunes for a device whose submissions end at a cost.
func tuningFor(info *api.Info, maxCost int64) tuning {
	limits := &info.Limits
	t := tuning{
		group: floorPow2(int(min(256, limits.Invocations, limits.GroupSize[0]))),
		busy:  1 << 16, maxSteps: 256, maxItems: 1 << 28, tileWords: 1024, unrolled: 32,
		maxMadds: 4 * maddsPerCost * int(maxCost),
	}
	switch {
	case info.Kind == api.Software:
		// Older lavapipes end all of an invocation's loops once they have made 65535 iterations between them.
		t.busy, t.maxSteps, t.small, t.unrolled = 1<<10, 32, 4096, 4
	case limits.Processors > 0:
		t.busy = 2048 * int(limits.Processors)
	}
	t.matrix = matrixTuningFor(info)
	return t
}

// hasSubgroupsFor reports whether a work group of that size can be made of full subgroups of the default size.
func (d *Device) hasSubgroupsFor(group int) bool {
	limits := &d.info.Limits
	size := int(limits.SubgroupSize)
	return d.info.Features.Has(api.SubgroupSizeControl) && size <= group &&
		group <= min(size*int(limits.Subgroups), int(limits.Invocations), int(limits.GroupSize[0]))
}

// probe finds which of the device's own arithmetic is exact enough to use.
func (d *Device) probe() error {
	result, err := d.scratch(4)
	if err != nil {
		return err
	}
	defer d.release(result)
	l := d.newLaunch()
	l.group, l.args = 1, l.args.Uint64(result.Address).Float32(1)
	l.job.Writes = append(l.job.Writes, result.Range)
	if err := l.run("probe", api.Grid(1)); err != nil {
		return err
	}
	var word [4]byte
	err = d.Download(word[:], result, 0)
	d.traits = binary.LittleEndian.Uint32(word[:])
	return err
}

// matrixTuning holds what products are shaped by.
type matrixTuning struct {
	cores      [tensor.Float64 + 1]core // by dtype
	choices    []choice
	processors int
	fewToCopy  int // multiplications below which an operand is never copied first
	maxKeys    int // of an attention
	keysAhead  int // see attend_one.comp
}

var components = map[api.Component]tensor.DType{
	api.ComponentFloat16: tensor.Float16, api.ComponentBFloat16: tensor.BFloat16,
}

func matrixTuningFor(info *api.Info) *matrixTuning {
	t := &matrixTuning{
		choices: hardwareChoices, processors: 32, fewToCopy: 1 << 28,
		maxKeys: 1 << 24, keysAhead: 8,
	}
	if info.Kind == api.Software {
		t.choices, t.processors, t.maxKeys, t.keysAhead = softwareChoices, 1, 1024, 1
	} else if info.Limits.Processors > 0 {
		t.processors = int(info.Limits.Processors)
	}
	for _, s := range info.Matrices {
		dtype, c := components[s.Input], core{int(s.M), int(s.N), int(s.K), int(info.Limits.SubgroupSize)}
		suits := 16%c.m == 0 && 16%c.n == 0 && 16%c.k == 0 && min(c.m, c.n, c.k) >= 8 &&
			s.Sum == api.ComponentFloat32
		if best := t.cores[dtype]; suits && dtype != 0 && info.Features.Has(api.SubgroupSizeControl) &&
			c.m*c.n*c.k > best.m*best.n*best.k {
			t.cores[dtype] = c
		}
	}
	return t
}
