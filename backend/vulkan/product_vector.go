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
	pack := packetBytes / p.dtype.Size()
	w := p.walkFor(productB, pack)
	if w == wholeAlong && (p.depth()%pack != 0 || p.walkFor(productA, pack) != wholeAlong) {
		w = eachAlong
	}
	k.walks[1] = w
	pack, ahead := k.vectorLoads(p)
	k.stretch = k.invocations() / k.columns * pack * ahead
	return (w == wholeAlong || w == eachAlong) == (k.across == 1)
}

// vectorLoads returns the elements in a packet, and the packets that an invocation loads at once.
func (k *kernel) vectorLoads(p *product) (pack, ahead int) {
	if k.walks[1] < eachAlong {
		return packetBytes / p.dtype.Size(), k.ahead
	}
	return 1, min(4*k.ahead, 16)
}

// multiplyVector dispatches vector.comp.
func (d *Device) multiplyVector(p *product, k kernel) error {
	plan, axis := d.lanesFor(p, 1)
	l := d.launchProduct(p, &plan, axis)
	grid := k.cover(l, p)
	pack, ahead := k.vectorLoads(p)
	l.group = k.invocations()
	l.specialize(flag(k.across > 1), ahead, pack)
	return runProduct(l, p, &plan, vectorModules.pick(p.dtype == tensor.Float64), grid)
}
