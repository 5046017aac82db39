package vulkan

import (
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

const (
	tileLanes    = 4 // at most, when they are spread
	minTileWidth = 8 // below which a plain kernel reads from few enough places at once
)

var tileModules = precisionsOf("tile")

// A tiling is the plan of a job for tile.comp.
type tiling struct {
	space         *space
	staged        []int  // the views that lie along axis 1
	runs          []byte // the elements in a packet of each
	width, height int
	planes        int
	perWord       int
}

// tilingFor decides whether some inputs of a pointwise job should go through tiles.
func (d *Device) tilingFor(flat *space, program *expr.Program) (t tiling, ok bool) {
	dims := flat.axes[0]
	if len(dims) < 2 || flat.sizes[dims[0]] < minTileWidth || flat.total() <= d.small {
		return t, false
	}
	across := 0 // the place in dims of the dimension that becomes axis 1
	for _, input := range factsOf(program).loaded {
		i := len(program.Outputs) + input
		v := &flat.views[i]
		at := slices.IndexFunc(dims, func(dim int) bool { return v.stride(dim) == 1 })
		if at > 0 && v.stride(dims[0]) > 1 && (across == 0 || at == across) {
			across, t.staged = at, append(t.staged, i)
		}
	}
	if across == 0 {
		return t, false
	}
	s := flat.with(flat.views...)
	s.axes[0], s.axes[1] = s.axes[0][:1], append(s.axes[1], dims[across])
	s.axes[2] = append(append(s.axes[2], dims[1:across]...), dims[across+1:]...)
	t.space, t.perWord = s, 4
	for _, i := range t.staged {
		v := &s.views[i]
		run := max(s.packedLanes(s.views[i:i+1], 1, min(packetBytes/v.size, ceilPow2(s.count(1)))), 1)
		t.runs, t.planes = append(t.runs, byte(run)), t.planes+ceilDiv(v.size, 4)
		t.perWord = min(t.perWord, run, max(4/v.size, 1))
	}
	if ok = t.fit(d); !ok {
		s.free()
	}
	return t, ok
}

// fit chooses the largest tile that leaves room for many work groups, and enough tiles to keep the device busy. It is
// wider than it is high, since short runs cost stores more than loads.
func (t *tiling) fit(d *Device) bool {
	s, least := t.space, tileLanes*d.group
	wide, high := ceilPow2(s.count(0)), ceilPow2(s.count(1))
	for area := max(floorPow2(d.tileWords*t.perWord/t.planes), least); area >= least; area /= 2 {
		t.height = min(high, max(1<<(log2(area/2)/2), area/wide))
		t.width = area / t.height
		shared := 4 * t.planes * t.width * (t.height/t.perWord | 1)
		if t.width <= wide && shared <= int(d.info.Limits.SharedMemory) &&
			(area == least || s.total()/area*d.group >= d.busy) {
			return true
		}
	}
	return false
}

func (d *Device) tiled(t tiling, program *expr.Program, params []tensor.Scalar) error {
	s := t.space
	defer s.free()
	plan := lanePlan{program: program, inputs: len(program.Outputs)}
	if plan.choose(d, s, 0, s.views[:plan.inputs]); plan.spread || plan.lanes > t.width {
		plan = lanePlan{program: program, inputs: plan.inputs, lanes: min(plan.lanes, tileLanes), spread: true}
	}
	plane := 0
	for _, i := range t.staged {
		plan.access[i] = staged + access(plane)
		plane += ceilDiv(s.views[i].size, 4)
	}
	l := d.launchOver(s)
	l.specialize(plan.lanes, flag(plan.spread), t.width, t.height, t.planes, t.perWord)
	plan.finish(l, s, params)
	groups := api.Grid(int64(ceilDiv(s.count(0), t.width) * ceilDiv(s.count(1), t.height) * s.count(2)))
	return plan.run(l, tileModules.pick(factsOf(program).double), groups, func(linker *spirv.Linker) {
		b := linker.Define("stageInputs")
		for n, i := range t.staged {
			plane := b.Uint(int(plan.access[i] - staged))
			b.Call("stage", b.Uint(i), b.Uint(s.views[i].size), b.Uint(int(t.runs[n])), plane)
		}
		plan.evaluateAndStore(linker)
	}, t.runs...)
}
