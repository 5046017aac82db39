package parity

import (
	"math"

	"github.com/aten/aten/tensor"
)

// A flavour is the kind of numbers that the tensors of a draw hold.
type flavour int

const (
	ordinary flavour = iota // of either sign, and a few units in size
	positive                // in the domain of logarithms and roots
	fraction                // in (-1, 1)
	whole                   // small integers, with ties and zeros
	nearOne                 // whose products stay in range
	special                 // ordinary ones among NaN, infinities, both zeros and halves
	extreme                 // ordinary ones among the very large and the very small
)

// flavours has each as often as it is to be drawn.
var flavours = []flavour{
	ordinary, ordinary, ordinary, positive, fraction, whole, whole, nearOne, special, special, extreme,
}

var (
	specialFloats = []float64{
		math.NaN(), math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1, -1, 0.5, -1.5, 2.5,
	}
	// Subnormal numbers are left out: a GPU may flush them.
	extremeFloats = []float64{1e-30, 1e-10, 1e-4, 17, 90, 300, 6e4, 1<<24 + 2, 1e10, 1e30}
)

// element returns a number of the draw's flavour for a dtype. A tame float converts to any integer dtype.
func (d *draw) element(dtype tensor.DType, tame bool) tensor.Scalar {
	switch {
	case dtype == tensor.Bool:
		return tensor.BoolScalar(d.Uint32()&1 == 0 || d.flavour == nearOne && d.IntN(2000) > 0)
	case !dtype.IsFloat():
		return tensor.IntScalar(d.integer(dtype))
	case tame:
		return tensor.FloatScalar(d.Float64() * 11)
	}
	f := 3 * d.NormFloat64()
	switch d.flavour {
	case positive:
		f = math.Abs(f) + 0.0625
	case fraction:
		f = 2*d.Float64() - 1
	case whole:
		f = math.Trunc(f)
	case nearOne:
		f = math.Copysign(math.Exp2(f/256), f+5)
	case special:
		if d.IntN(d.rarity()) == 0 {
			f = pick(d, specialFloats...)
		}
	case extreme:
		if d.IntN(d.rarity()) == 0 {
			f = math.Copysign(pick(d, extremeFloats...), f)
		}
	}
	return tensor.FloatScalar(f)
}

// rarity is how many elements there are to an unusual one. It grows with the scale, or every sum would be NaN.
func (d *draw) rarity() int { return [...]int{tiny: 2, small: 5, edge: 30, large: 1000}[d.scale] }

func (d *draw) integer(dtype tensor.DType) int64 {
	n := int64(d.between(1, 40) * pick(d, 1, -1))
	switch d.flavour {
	case positive:
		return max(n, -n)
	case whole:
		return n % 4
	case nearOne:
		return n%2 | 1
	case special, extreme:
		if least, greatest := dtype.Limits(); d.IntN(d.rarity()) == 0 {
			return pick(d, least.Int(), greatest.Int(), greatest.Int()-1, -1, 1, int64(d.Uint64()), 1<<24+1)
		}
	}
	return n
}
