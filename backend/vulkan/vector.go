package vulkan

import "github.com/aten/aten/tensor"

// maxVectorRows is the most rows for which vector.comp, which reads B again for each, is considered.
const maxVectorRows = 4

// vectorWalk returns how vector.comp would go over B, and whether it can run the product.
func (p *product) vectorWalk() (walk, bool) {
	if p.window != nil || p.dtype.Wide() != tensor.Float32 || p.count(rowAxis) > maxVectorRows {
		return 0, false
	}
	pack := packetBytes / p.dtype.Size()
	w := p.walkFor(productB, pack)
	return w, w == wholeAcross || w == wholeAlong && p.depth()%pack == 0 && p.walkFor(productA, pack) == wholeAlong
}

// multiplyVector dispatches vector.comp.
func (d *Device) multiplyVector(p *product, k kernel) error {
	plan, axis := d.lanesFor(p, 1)
	l := d.launchProduct(p, &plan, axis)
	grid := k.cover(l, p)
	l.group = k.invocations()
	l.specialize(flag(k.walks[1] == wholeAcross), k.ahead)
	return runProduct(l, p, &plan, "vector", grid)
}
