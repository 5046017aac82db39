package vulkan

import "github.com/aten/aten/tensor"

// maxVectorRows is the most rows for which vector.comp, which reads B again for each, is considered.
const maxVectorRows = 4

var vectorModules = precisionsOf("vector")

// fitVector completes a kernel of vector.comp, and reports whether it suits a product. A blocking whose across is 1
// is for a B that lies along the depth, and any other for one that lies across it.
func (k *kernel) fitVector(p *product) bool {
	if p.window != nil || p.count(rowAxis) > maxVectorRows {
		return false
	}
	whole := packetBytes / p.dtype.Size()
	k.walks[1], k.packet = p.vectorWalk(whole), whole
	if half := whole / 2; k.walks[1] >= eachAlong && half >= fewLanes {
		k.walks[1], k.packet = p.vectorWalk(half), half
	}
	if k.walks[1] >= eachAlong {
		k.packet = 1
	}
	k.stretch = k.invocations() / k.columns * k.packet * k.packetsAhead(p)
	return (k.walks[1] == wholeAlong || k.walks[1] == eachAlong) == (k.across == 1)
}

// vectorWalk returns how vector.comp would go over B in packets of that many elements.
func (p *product) vectorWalk(pack int) walk {
	w := p.walkFor(productB, pack)
	if w == wholeAlong && (p.depth()%pack != 0 || p.walkFor(productA, pack) != wholeAlong) {
		return eachAlong
	}
	return w
}

// packetsAhead returns how many packets an invocation loads at once, which is more if they are short.
func (k *kernel) packetsAhead(p *product) int {
	return min(k.ahead*min(packetBytes/p.dtype.Size()/k.packet, 4), 16)
}

// multiplyVector dispatches vector.comp.
func (d *Device) multiplyVector(p *product, k kernel) error {
	plan, axis := d.lanesFor(p, 1)
	l := d.launchProduct(p, &plan, axis)
	grid := k.cover(l, p)
	l.group = k.invocations()
	l.specialize(flag(k.across > 1), k.packetsAhead(p), k.packet)
	return runProduct(l, p, &plan, vectorModules.pick(p.dtype == tensor.Float64), grid)
}
