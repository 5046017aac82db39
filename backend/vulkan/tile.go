package vulkan

import (
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan/internal/spirv"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

const (
	tileLanes     = 4        // at most, when they are spread
	minTileWidth  = 8        // below which a plain kernel reads few enough places at once
	maxTileShared = 34 << 10 // bytes; more would leave room for too few work groups
)

var tileModules = precisionsOf("tile")

// A tiling is the shape of the tiles of tile.comp.
type tiling struct {
	dim           int   // along which the staged inputs lie
	staged        []int // their views
	width, height int
	planes        int
}

// tilingFor decides whether some inputs of a pointwise job should go through tiles.
func (d *Device) tilingFor(s *space, program *expr.Program) (t tiling, ok bool) {
	dims := s.axes[0]
	if len(dims) < 2 || s.sizes[dims[0]] < minTileWidth || s.total() <= d.small {
		return t, false
	}
	for _, input := range factsOf(program).loaded {
		i := len(program.Outputs) + input
		v := &s.views[i]
		at := slices.IndexFunc(dims, func(dim int) bool { return v.stride(dim) == 1 })
		if at > 0 && v.stride(dims[0]) > 1 && (t.staged == nil || dims[at] == t.dim) {
			t.dim, t.planes, t.staged = dims[at], t.planes+ceilDiv(v.size, 4), append(t.staged, i)
		}
	}
	if t.staged == nil {
		return t, false
	}

	// Take the largest tile that fits, and that leaves enough of them to keep the device busy.
	wide, high, least := ceilPow2(s.sizes[dims[0]]), ceilPow2(s.sizes[t.dim]), tileLanes*d.group
	for area := d.tileArea; area >= least && !ok; area /= 2 {
		t.height = min(high, max(1<<(log2(area)/2), area/wide))
		t.width = area / t.height
		shared := 4 * t.planes * t.width * (t.height + 1)
		ok = t.width <= wide && shared <= min(maxTileShared, int(d.info.Limits.SharedMemory)) &&
			(area == least || s.total()/area*d.group >= d.busy)
	}
	return t, ok
}

func (d *Device) tiled(flat *space, t tiling, program *expr.Program, params []tensor.Scalar) error {
	s := flat.with(flat.views...)
	defer s.free()
	s.axes[0], s.axes[1] = s.axes[0][:1], append(s.axes[1], t.dim)
	for _, dim := range flat.axes[0][1:] {
		if dim != t.dim {
			s.axes[2] = append(s.axes[2], dim)
		}
	}
	plan := lanePlan{program: program, inputs: len(program.Outputs)}
	if plan.choose(d, s, 0, s.views[:plan.inputs]); plan.spread || plan.lanes > t.width {
		plan = lanePlan{program: program, inputs: plan.inputs, lanes: min(plan.lanes, tileLanes), spread: true}
	}
	runs, plane := make([]byte, 0, 8), 0 // the elements in a packet of each staged input
	for _, i := range t.staged {
		v := &s.views[i]
		run := min(packetBytes/v.size, t.height)
		if s.accessFor(v, 1, run) != packed {
			run = 1
		}
		runs, plan.access[i] = append(runs, byte(run)), staged+access(plane)
		plane += ceilDiv(v.size, 4)
	}

	l := d.launchOver(s)
	l.specialize(plan.lanes, flag(plan.spread), t.width, t.height, t.planes)
	plan.finish(l, s, params)
	shader := plan.shader(tileModules.pick(factsOf(program).double), func(linker *spirv.Linker) {
		b := linker.Define("stageInputs")
		for n, i := range t.staged {
			plane := b.Uint(int(plan.access[i] - staged))
			b.Call("stage", b.Uint(i), b.Uint(s.views[i].size), b.Uint(int(runs[n])), plane)
		}
		plan.evaluateAndStore(linker)
	}, runs...)
	return l.run(shader, api.Grid(int64(ceilDiv(s.count(0), t.width)*ceilDiv(s.count(1), t.height)*s.count(2))))
}
