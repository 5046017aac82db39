package vulkan

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/spirv"
	"github.com/aten/aten/tensor"
)

const (
	packetBytes = 16
	fewLanes    = 4   // below which a packet is no better than lanes that are spread
	maxUnrolled = 160 // instructions of a program, over all lanes
)

// An access is the way in which an invocation's lanes reach a view.
type access = byte

const (
	eachLane access = iota // one element at a time
	sameLane               // one element for all
	packed                 // one packet for all
	staged                 // from shared memory; staged+n starts at plane n
)

// accessFor returns the best access to a view, for lanes that are consecutive along an axis.
func (s *space) accessFor(v *view, axis, lanes int) access {
	dims := s.axes[axis]
	step := v.stride(dims[0])
	if lanes == 1 || step != 0 && step != 1 {
		return eachLane
	}
	run, n := 1, 0 // the items over which the view keeps that step, and their dimensions
	for ; n < len(dims) && v.stride(dims[n]) == step*run; n++ {
		run *= s.sizes[dims[n]]
	}
	switch {
	case n < len(dims) && run%lanes != 0:
		return eachLane
	case step == 0:
		return sameLane
	case v.size*lanes > packetBytes || v.address%uint64(v.size*lanes) != 0:
		return eachLane
	}
	for dim, stride := range v.strides {
		if stride%lanes != 0 && s.sizes[dim] > 1 && !slices.Contains(dims[:n], dim) {
			return eachLane
		}
	}
	return packed
}

// packedLanes returns the most lanes, up to a power of two, for which some views are all packed along an axis, or 0.
// It shortens a packet only while that holds a few elements.
func (s *space) packedLanes(views []view, axis, most int) int {
	for lanes := most; lanes >= min(most, fewLanes); lanes /= 2 {
		if !slices.ContainsFunc(views, func(v view) bool { return s.accessFor(&v, axis, lanes) != packed }) {
			return lanes
		}
	}
	return 0
}

// A lanePlan says how a shader that includes lanes.glsl evaluates a program.
type lanePlan struct {
	program *expr.Program
	inputs  int // the view of input 0; those of the outputs, or of the shader's own operands, come before
	extras  int // that the shader has before the program's
	lanes   int
	spread  bool
	// computed says that input 0 comes from the shader's function computedLane, and not from its view.
	computed bool
	access   [maxViews]access
}

// choose fills in the plan for lanes along an axis. They are consecutive if the given views, which matter most, can
// then be packed.
func (p *lanePlan) choose(d *Device, s *space, axis int, leaders []view) {
	if p.lanes = 1; s.total() <= max(d.small, d.group) { // one work group is done sooner with less code
		return
	}
	widest := 1
	for i := range s.views {
		v := &s.views[i]
		byLanes := i >= p.inputs || axis == 0 // along axis 1, a reduction stores its results one by one
		if byLanes && v.extent.Size > 0 && v.stride(s.axes[axis][0]) != 0 {
			widest = max(widest, v.size)
		}
	}
	most := floorPow2(maxUnrolled / len(p.program.Code))
	if axis == 1 {
		most = min(most, 4) // each lane is then a result of its own, to be combined over a team
	}
	p.lanes = min(packetBytes/widest, most)
	if lanes := s.packedLanes(leaders, axis, p.lanes); lanes > 0 {
		p.lanes = lanes
	} else {
		p.lanes, p.spread = min(max(p.lanes, fewLanes), 2*fewLanes, most), true
	}
	for i := range s.views {
		v := &s.views[i]
		if !p.spread {
			p.access[i] = s.accessFor(v, axis, p.lanes)
		} else if !slices.ContainsFunc(s.axes[axis], func(dim int) bool { return v.stride(dim) != 0 }) {
			p.access[i] = sameLane
		}
	}
}

// run ends a launch with a module that is linked with the plan's program.
// The notes are whatever else define depends on.
func (p *lanePlan) run(l *launch, module string, groups [3]uint32, define definition, notes ...byte) error {
	variant := append(make([]byte, 0, 32), byte(p.lanes))
	variant = append(append(variant, notes...), p.access[:p.inputs+len(p.program.Inputs)]...)
	shader, err := l.device.shader(module, p.program, variant, define)
	if err != nil {
		return err
	}
	return l.runShader(shader, groups)
}

// finish appends the program's extras to a launch, and its check.
func (p *lanePlan) finish(l *launch, s *space, params []tensor.Scalar) {
	for i, param := range params {
		l.extra64(param.Bits(p.program.Params[i]))
	}
	for _, input := range factsOf(p.program).gathered {
		v := &s.views[p.inputs+input]
		l.extra64(v.extent.Address)
		l.extra64(uint64(v.extent.Size) / uint64(v.size))
	}
	l.job.Cost = max(l.job.Cost, int64(s.total()*workOf(p.program)/maddsPerCost))
	if p.program.Uses(expr.Check) {
		l.job.Check = faultOf
	}
}

// evaluate adds the program to a stub, and returns the values of its instructions for each lane. All loads come first,
// so that they are in flight together.
func (p *lanePlan) evaluate(b *spirv.Body) [][]spirv.Value {
	facts := factsOf(p.program)
	loads := map[int][]spirv.Value{}
	var inTiles []int
	for _, input := range facts.loaded {
		if p.access[p.inputs+input] >= staged {
			inTiles = append(inTiles, input)
		} else if input > 0 || !p.computed {
			loads[input] = p.load(b, p.inputs+input, p.program.Inputs[input])
		}
	}
	if inTiles != nil {
		b.Call("awaitTile")
	}
	for _, input := range inTiles {
		loads[input] = p.load(b, p.inputs+input, p.program.Inputs[input])
	}
	values := make([][]spirv.Value, p.lanes)
	for lane := range values {
		values[lane] = evaluate(b, p.program, func(in expr.Instr, args []spirv.Value) spirv.Value {
			n := int(in.Imm)
			switch in.Op {
			case expr.Load:
				if loads[n] == nil {
					return fromBits(b, b.Call("computedLane", b.Uint(lane)), in.Type)
				}
				return fromBits(b, loads[n][lane], p.program.Inputs[n])
			case expr.Index:
				return b.Call("positionOf", b.Uint(p.inputs+n), b.Uint(lane))
			case expr.Param:
				return fromBits(b, b.Call("extra", b.Uint(p.extras+n)), in.Type)
			case expr.Gather:
				dtype := p.program.Inputs[n]
				window := p.extras + len(p.program.Params) + 2*slices.Index(facts.gathered, n)
				k, size := b.Uint(p.inputs+n), b.Uint(dtype.Size())
				return fromBits(b, b.Call("gatherLane", k, size, b.Uint(lane), b.Uint(window), args[0]), dtype)
			}
			b.Call("checkLane", args[1], b.Uint(n), b.Uint(lane))
			return args[0]
		})
	}
	return values
}

// load returns the bits of a view for each lane.
func (p *lanePlan) load(b *spirv.Body, view int, dtype tensor.DType) []spirv.Value {
	access, k, size := p.access[view], b.Uint(view), b.Uint(dtype.Size())
	var packet spirv.Value
	if access == packed {
		packet = b.Call("loadLanes", k, size, b.Uint(p.lanes))
	}
	bits := make([]spirv.Value, p.lanes)
	for lane := range bits {
		switch {
		case access >= staged:
			bits[lane] = b.Call("stagedLane", b.Uint(int(access-staged)), size, b.Uint(lane))
		case access == packed:
			bits[lane] = b.Call("element", packet, size, b.Uint(lane))
		case access == sameLane && lane > 0:
			bits[lane] = bits[0]
		default:
			bits[lane] = b.Call("loadLane", k, size, b.Uint(lane))
		}
	}
	return bits
}

// evaluateAndStore defines the stub of a shader whose first views are the program's outputs.
func (p *lanePlan) evaluateAndStore(linker *spirv.Linker) {
	b := linker.Define("program")
	values := p.evaluate(b)
	for i, out := range p.program.Outputs {
		k, size, packet := b.Uint(i), b.Uint(out.DType.Size()), b.Call("emptyPacket")
		for lane := range values {
			bits := toBits(b, values[lane][out.Value], out.DType)
			if p.access[i] == packed {
				packet = b.Call("withElement", packet, size, b.Uint(lane), bits)
			} else {
				b.Call("storeLane", k, size, b.Uint(lane), bits)
			}
		}
		if p.access[i] == packed {
			b.Call("storeLanes", k, size, b.Uint(p.lanes), packet)
		}
	}
}

// accepts reports whether the device can run a program with that many operands besides its inputs.
func (d *Device) accepts(m *backend.Map, others int) bool {
	return d.runs(m.Program) && others+len(m.In) <= maxViews
}
