package matrix

import (
	"unsafe"

	"github.com/aten/aten/backend/cpu/internal/micro"
)

// A planar is a convolution or a pooling that has positions along a line, not channels, in the lanes of its vectors.
// That suits jobs with few channels in a group. An item is a rectangle of outputs, in each of a group's channels.
//
// It works on a padded copy of the input, which has a matrix for each channel, tap in depth, and phase: with a
// stride of n along the lines, phase p has their positions p, p+n, p+2n..., so that a tap reads adjacent elements.
type planar struct {
	window
	filters int // channels of output in a group

	phases     int
	lines      int          // in each matrix of the copy
	copyLayout micro.Matrix // of those, without Data
}

// suitsPlanar reports whether a job whose channels would fill so many columns goes faster by planes.
func (w *window) suitsPlanar(cols int) bool {
	const maxSpacing, leastPlane = 8, 400
	lines, places := &w.axes[2], &w.axes[3]
	if w.filter.paired || max(lines.stride, lines.dilation, places.stride, places.dilation) > maxSpacing {
		return false
	}
	use := func(n int) float64 { return float64(n) / float64(roundUp(n, w.k.Lanes)) }
	if w.mode != micro.Product && w.in.Strides[4] == 1 && lines.count*places.count >= leastPlane {
		return 1.5*use(places.count) > use(cols) // since there is nothing to transpose
	}
	return use(places.count) > 2*use(cols) // since each multiplication needs a load
}

// run runs the job that the window was made for, whose groups have so many channels of input and of output.
func (p *planar) run(groups, channels, filters int) {
	k, planes, lines, places := p.k, &p.axes[1], &p.axes[2], &p.axes[3]
	p.target.init(k, p.out, p.epilogue, plane{3, 4})
	if p.groups, p.channels, p.filters = groups, channels, filters; p.mode != micro.Greatest {
		p.mode = micro.Weighted
	}
	rectangles := p.axes[0].count * groups * planes.count
	work := rectangles * lines.count * places.count * filters *
		(2*channels*planes.kernel*lines.kernel*places.kernel + 2*trafficCost)
	threads := p.crew.limit.Threads(work, grain)

	p.phases = min(places.stride, places.spanned(1))
	matrices := channels * planes.kernel * p.phases
	budget := blockBytes / k.Size / matrices // elements in each
	if matrices <= 2 {
		budget = blockBytes / 8 / k.Size / matrices // so as to stay in the level-1 cache
	}
	places.cut = newCut(places.count, k.Width, budget/lines.spanned(min(lines.count, 2*micro.TileRows)))
	width := roundUp(p.placesUnder(places.cut.longest()), k.Lanes)
	p.copyLayout = micro.Matrix{DType: k.DType, Row: width * k.Size, Col: k.Size}
	lines.cut = newCut(lines.count, micro.TileRows, budget*k.Size/p.copyLayout.Row/lines.stride)
	if rectangles*places.cut.parts < threads {
		lines.cut.share(threads, micro.TileRows)
	}
	p.lines = lines.spanned(lines.cut.longest())

	size := p.lines * p.copyLayout.Row
	p.copyBytes, p.depth, p.step = matrices*size, channels, planes.kernel*p.phases*size
	p.offsets = spread(append(p.offsets[:0], 0), lines.cut.longest(), lines.stride*p.copyLayout.Row)
	p.taps = spread(p.firstTap(), planes.kernel, p.phases*size)
	p.taps = spread(spread(p.taps, lines.kernel, lines.dilation*p.copyLayout.Row), places.kernel, 0)
	for i := range p.taps {
		place := i % places.kernel * places.dilation
		p.taps[i] += place%places.stride*size + place/places.stride*k.Size
	}
	p.crew.run(threads, rectangles*lines.cut.parts*places.cut.parts, p, false)
}

// placesUnder returns how many elements of a phase lie under n outputs.
func (p *planar) placesUnder(n int) int { return ceilDiv(p.axes[3].spanned(n), p.axes[3].stride) }

// Do implements [parallel.Task].
func (p *planar) Do(seat, item int) {
	w, k := p.crew.workers[seat], p.k
	planes, lines, places := &p.axes[1], &p.axes[2], &p.axes[3]
	b, parts := box{length: [4]int{1, 1}}, lines.cut.parts*places.cut.parts
	part, rest := item%parts, item/parts
	b.start[2], b.length[2] = lines.cut.part(part / places.cut.parts)
	b.start[3], b.length[3] = places.cut.part(part % places.cut.parts)
	b.start[1], rest = rest%planes.count, rest/planes.count
	group := rest % p.groups
	b.start[0] = rest / p.groups

	input := w.left.reserve(p.copyBytes)
	p.copy(&b, group, input)
	for channel := group * p.filters; channel < (group+1)*p.filters; channel++ {
		copy(w.sink.moveTo(&p.target), []int{b.start[0], channel, b.start[1], b.start[2], b.start[3]})
		if w.sink.open(b.length[2], b.length[3]); p.pool != nil {
			p.reduce(w, &b, source{data: input}, b.start[1]*parts+part)
			continue
		}
		weights := panels{dtype: k.DType, stride: k.Size, uniform: true}
		weights.data = w.right.reserve(p.filter.depth() * k.Size)
		p.filter.fill(&w.spare, weights.at(k, 0, 0), 0, channel, 1)
		p.slide(w, &b, source{data: input}, weights.start())
	}
}

// copy fills the copy of the input under a box of one group.
func (p *planar) copy(b *box, group int, to unsafe.Pointer) {
	k, planes, lines, places := p.k, &p.axes[1], &p.axes[2], &p.axes[3]
	rows, cols := lines.spanned(b.length[2]), p.placesUnder(b.length[3])
	top, left := lines.start(b.start[2]), places.start(b.start[3])
	row0, row1 := within(top, 1, rows, 0, lines.size)
	outside := micro.Matrix{Data: unsafe.Pointer(&p.border), DType: k.DType}
	all, index := p.copyLayout, 0
	all.Data = to
	for channel := range p.channels {
		for tap := range planes.kernel {
			z := planes.start(b.start[1]) + tap*planes.dilation
			for phase := range p.phases {
				m := all.From(index*p.lines, 0)
				index++
				col0, col1 := within(left+phase, places.stride, cols, 0, places.size)
				if z < 0 || z >= planes.size {
					col1 = col0
				}
				if row1-row0 < rows || col1-col0 < cols {
					micro.Copy(m, outside, rows, cols)
				}
				if row1 > row0 && col1 > col0 {
					x := left + phase + col0*places.stride
					in := plane{3, 4}.of(p.in, []int{b.start[0], group*p.channels + channel, z, top + row0, x})
					in.Col *= places.stride
					micro.Copy(m.From(row0, col0), in, row1-row0, col1-col0)
				}
			}
		}
	}
}
