package vulkan

// fewElements is the size up to which a second dispatch would take longer than all of a job.
const fewElements = 1 << 14

// A team says how the work groups of a reduction or a scan cover a space: size invocations share an item of axis 1, and
// go along one of the parts of axis 0 in a number of steps.
type team struct {
	size, steps, parts int
	groups             int
}

// teamFor plans for a space of that many turns along axis 0 and items along axis 1, where a turn or an item is what one
// invocation takes at once. Neighbouring invocations lie along the given axis; along axis 0, teams are of least or
// more. Axis 0 is cut into parts if there would otherwise be fewer invocations than wanted.
func (d *Device) teamFor(axis, turns, items, least, wanted int) team {
	const (
		fewSteps      = 8  // enough to be worth the exchanges within a team
		fewNeighbours = 16 // along axis 1, for whole cache lines
	)
	t, most := team{size: min(floorPow2(turns/fewSteps), d.group)}, min(ceilPow2(turns), d.group)
	t.size = max(t.size, min(least, most))
	if axis == 1 {
		t.size = min(max(d.group/ceilPow2(items), 1), most)
		most = min(most, d.group/fewNeighbours)
	}
	for t.size < most && t.size*items < d.busy {
		t.size *= 2
	}
	blocks, steps := ceilDiv(items, d.group/t.size), ceilDiv(turns, t.size)
	t.parts = max(min(wanted/(blocks*d.group), steps/fewSteps), ceilDiv(steps, d.maxSteps))
	t.steps = ceilDiv(steps, t.parts)
	t.parts = ceilDiv(steps, t.steps)
	t.groups = blocks * t.parts
	return t
}

// extras appends TEAM and PARTS.
func (t team) extras(l *launch) {
	l.extra(log2(t.size), t.steps)
	l.extra(t.parts, 0)
}
