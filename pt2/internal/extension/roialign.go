package extension

import (
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// maxTerms bounds the bins of one call, with the samples along their sides and the pixels that they sum.
const maxTerms = 1 << 26

// A pooling is the settings of roi_align.
type pooling struct {
	scale   float64
	bins    [2]int // down and across
	samples int    // along each side of a bin or, if it is not positive, one for each pixel
	aligned bool
}

// roiAlign averages bilinear samples of images [N C H W] over the bins of each region, a row of an image's number
// and a box. The host lists the pixels of each bin with their weights, and the device sums those as embeddings.
func roiAlign(
	s *aten.Scope, images, regions *aten.Tensor, scale float64, height, width, samples int, aligned bool,
) (*aten.Tensor, error) {
	if images.Dim() != 4 || regions.Dim() != 2 || regions.Size(1) != 1+boxLength || min(height, width) < 1 {
		return nil, fmt.Errorf("%w: it takes images [N C H W], regions [K 5] and some bins, not %v, %v and %d×%d",
			aten.ErrShape, images.Sizes(), regions.Sizes(), height, width)
	}
	if !images.DType().IsFloat() {
		return nil, fmt.Errorf("%w: the images are %v", aten.ErrDType, images.DType())
	}
	p := pooling{scale, [2]int{height, width}, samples, aligned}
	if regions.DType() == aten.Float64 {
		return pool[float64](s, p, images, regions)
	}
	return pool[float32](s, p, images, regions)
}

func pool[T coordinate](s *aten.Scope, p pooling, images, regions *aten.Tensor) (*aten.Tensor, error) {
	rows, err := aten.ToSlice[T](regions)
	if err != nil {
		return nil, err
	}
	b := bags[T]{pooling: p, sizes: [2]int{images.Size(2), images.Size(3)}}
	for row := range slices.Chunk(rows, 1+boxLength) {
		image := row[0]
		if exists := image >= 0 && image < T(images.Size(0)); !exists {
			return nil, fmt.Errorf("%w: a region is in image %v of %d", aten.ErrIndex, image, images.Size(0))
		}
		if !b.add(int(image), box[T](row[1:])) {
			return nil, fmt.Errorf("%w: the regions need more than %d samples", aten.ErrValue, maxTerms)
		}
	}
	pixels := s.Flatten(s.Permute(images, []int{0, 2, 3, 1}), with.EndDim(2))
	weights := s.ToDType(beside(s, images, b.weights), images.DType())
	sums, _, _, _ := s.EmbeddingBag(pixels, beside(s, images, b.pixels), beside(s, images, b.starts),
		with.PerSampleWeights(weights))
	sums = s.View(sums, []int{regions.Size(0), p.bins[0], p.bins[1], images.Size(1)})
	return s.Contiguous(s.Permute(sums, []int{0, 3, 1, 2})), nil
}

// bags are the arguments of an embedding_bag with a bag for each bin.
type bags[T coordinate] struct {
	pooling
	sizes [2]int // of an image

	starts, pixels []int64
	weights        []T
	terms          float64
}

// A tap is a row or a column of pixels, and its weight in a bin.
type tap[T coordinate] struct {
	at     int
	weight T
}

// spend counts n terms, and reports whether they are within the bound.
func (b *bags[T]) spend(n float64) bool {
	b.terms += n
	return b.terms <= maxTerms
}

// add adds the bins of a region, unless they have too many terms.
func (b *bags[T]) add(image int, region box[T]) bool {
	down, across := b.taps(0, region[1], region[3]), b.taps(1, region[0], region[2])
	if down == nil || across == nil {
		return false
	}
	for _, rows := range down {
		for _, columns := range across {
			if !b.spend(1 + float64(len(rows)*len(columns))) {
				return false
			}
			b.starts = append(b.starts, int64(len(b.pixels)))
			for _, y := range rows {
				for _, x := range columns {
					b.pixels = append(b.pixels, int64((image*b.sizes[0]+y.at)*b.sizes[1]+x.at))
					b.weights = append(b.weights, y.weight*x.weight)
				}
			}
		}
	}
	return true
}

// taps returns those of each bin along an axis, given a region's two edges, or nil if there are too many samples.
func (b *bags[T]) taps(axis int, from, to T) [][]tap[T] {
	var shift T
	if b.aligned {
		shift = 0.5
	}
	from, to = from*T(b.scale)-shift, to*T(b.scale)-shift
	length, size := to-from, b.sizes[axis]
	if !b.aligned {
		length = max(length, 1)
	}
	step, samples := length/T(b.bins[axis]), float64(b.samples)
	if b.samples <= 0 {
		samples = max(math.Ceil(float64(step)), 0)
	}
	if !b.spend((1 + samples) * float64(b.bins[axis])) {
		return nil
	}
	bins := make([][]tap[T], b.bins[axis])
	for bin := range bins {
		for i := range int(samples) {
			// A sample within a pixel of the image moves onto its edge, and one further out counts as zero.
			if at := from + T(bin)*step + (T(i)+0.5)*step/T(samples); at >= -1 && at <= T(size) && size > 0 {
				at = min(max(at, 0), T(size-1))
				low := min(int(at), size-1)
				bins[bin] = withTap(bins[bin], low, (1-(at-T(low)))/T(samples))
				bins[bin] = withTap(bins[bin], min(low+1, size-1), (at-T(low))/T(samples))
			}
		}
	}
	return bins
}

// withTap adds weight to a pixel. Samples come in order, so one that was met before is among the last two.
func withTap[T coordinate](taps []tap[T], at int, weight T) []tap[T] {
	for i := max(len(taps)-2, 0); i < len(taps); i++ {
		if taps[i].at == at {
			taps[i].weight += weight
			return taps
		}
	}
	return append(taps, tap[T]{at, weight})
}
