package vulkan

import (
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan/internal/spirv"
	"github.com/aten/aten/tensor"
)

const (
	tileLanes     = 4
	maxTileSide   = 64       // unless the other side is shorter
	maxTileShared = 34 << 10 // bytes; more would leave room for too few work groups
)

var tileModules = precisionsOf("tile")

// A tiling is the shape of the tiles of tile.comp.
type tiling struct {
	dim           int // along which the staged inputs lie
	width, height int
	planes        int
}

// tilingFor decides whether some inputs of a pointwise job should go through tiles, and if so marks them in the plan.
func (d *Device) tilingFor(s *space, plan *lanePlan) (t tiling, ok bool) {
	dims := s.axes[0]
	if len(dims) < 2 || s.sizes[dims[0]] < 8 || s.total() <= d.small {
		return t, false
	}
	var inputs []int
	for _, input := range factsOf(plan.program).loaded {
		v := &s.views[plan.inputs+input]
		at := slices.IndexFunc(dims, func(dim int) bool { return v.stride(dim) == 1 })
		if at > 0 && v.stride(dims[0]) > 1 && (inputs == nil || dims[at] == t.dim) {
			t.dim, t.planes, inputs = dims[at], t.planes+ceilDiv(v.size, 4), append(inputs, plan.inputs+input)
		}
	}
	if inputs == nil {
		return t, false
	}

	// Take the largest tile that fits, and that leaves enough of them to keep the device busy.
	wide, high, least := ceilPow2(s.sizes[dims[0]]), ceilPow2(s.sizes[t.dim]), tileLanes*d.group
	for area := maxTileSide * maxTileSide; area >= least && !ok; area /= 2 {
		t.height = min(high, max(1<<(log2(area)/2), area/wide))
		t.width = area / t.height
		shared := 4 * t.planes * t.width * (t.height + 1)
		ok = t.width <= wide && shared <= min(maxTileShared, int(d.info.Limits.SharedMemory)) &&
			(area == least || d.info.Kind != api.Software && s.total()/area*d.group >= d.busy)
	}
	if ok {
		plan.lanes = tileLanes
		plane := 0
		for _, i := range inputs {
			plan.access[i] = staged + access(plane)
			plane += ceilDiv(s.views[i].size, 4)
		}
	}
	return t, ok
}

func (d *Device) tiled(flat *space, t tiling, plan *lanePlan, params []tensor.Scalar) error {
	s := flat.with(flat.views...)
	defer s.free()
	s.axes[0], s.axes[1] = s.axes[0][:1], append(s.axes[1], t.dim)
	for _, dim := range flat.axes[0][1:] {
		if dim != t.dim {
			s.axes[2] = append(s.axes[2], dim)
		}
	}
	l := d.launchOver(s)
	l.specialize(plan.lanes, t.width, t.height, t.planes)
	plan.finish(l, s, params)
	shader := plan.shader(tileModules.pick(factsOf(plan.program).double), func(linker *spirv.Linker) {
		b := linker.Define("stageInputs")
		for i := range s.views {
			if plan.access[i] >= staged {
				b.Call("stage", b.Uint(i), b.Uint(s.views[i].size), b.Uint(int(plan.access[i]-staged)))
			}
		}
		plan.evaluateAndStore(linker)
	})
	return l.run(shader, api.Grid(int64(ceilDiv(s.count(0), t.width)*ceilDiv(s.count(1), t.height)*s.count(2))))
}
