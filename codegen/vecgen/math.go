package main

import (
	"math"
	"math/big"
)

// This file has the transcendental functions. Each reduces its argument to a short interval about zero,
// and there sums as much of a Taylor series as the precision needs.

// byPrecision returns what suits v's type.
func byPrecision[T any](v value, single, double T) T {
	if v.t == f32 {
		return single
	}
	return double
}

// series returns the sum of coefficient(i) * x^i for i below terms.
func series(x value, terms int, coefficient func(i int) float64) value {
	sum := x.number(coefficient(terms - 1)).variable()
	for i := terms - 2; i >= 0; i-- {
		sum = x.k.apply(mulAdd, sum, x, x.number(coefficient(i)))
	}
	return sum
}

func polynomial(x value, coefficients ...float64) value {
	return series(x, len(coefficients), func(i int) float64 { return coefficients[i] })
}

func inverseFactorial(n int) float64 {
	product := 1.0
	for i := 2; i <= n; i++ {
		product *= float64(i)
	}
	return 1 / product
}

// alternating returns 1 for an even i, and -1 for an odd one.
func alternating(i int) float64 { return float64(1 - i%2*2) }

// Constants as sums of floats, for products with them that must be more exact than one float.
var (
	ln2Single    = []float64{0x1.62e43p-1, -0x1.05c61p-29}
	ln2Double    = []float64{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}
	halfPiSingle = []float64{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50}
	halfPiDouble = []float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}
)

// reduce returns the whole n and the small r for which x is n*period + r.
func reduce(x value, period []float64) (n, r value) {
	n, r = x.times(1/period[0]).nearest(), x
	for _, part := range period {
		r = x.number(-part).mulAdd(n, r)
	}
	return n, r
}

// powerOfTwo returns 2^n, for a whole n that makes it a normal number.
func powerOfTwo(n value) value {
	biased := n.number(math.Ldexp(1.5, n.mantissaBits()) + float64(n.bias()))
	return n.add(biased).asInt().up(n.mantissaBits()).as(n.t)
}

// scaled returns x * 2^n, where 2^(n/2) is a normal number.
func scaled(x, n value) value {
	if x.k.has(scale, x.t) {
		return x.k.apply(scale, x, n)
	}
	half := n.times(0.5).floor()
	return x.mul(powerOfTwo(half)).mul(powerOfTwo(n.sub(half)))
}

func exp(x value) value {
	limit := byPrecision(x, 150.0, 1000.0)
	n, r := reduce(x.clamp(-limit, limit), byPrecision(x, ln2Single, ln2Double))
	return scaled(series(r, byPrecision(x, 8, 14), inverseFactorial), n)
}

// halfExpm1 returns (exp(x) - 1) / 2, for an x that is neither tiny nor far outside the range of exp.
func halfExpm1(x value) value {
	n, r := reduce(x, byPrecision(x, ln2Single, ln2Double))
	rest := series(r, byPrecision(x, 6, 12), func(i int) float64 { return inverseFactorial(i + 2) })
	half := powerOfTwo(n.plus(-1))
	return rest.mulAdd(r.mul(r), r).mulAdd(half, half.plus(-0.5))
}

// unlessTiny returns y, but x where that is so small that a function with slope 1 at the origin equals it.
func unlessTiny(x, y value) value { return x.abs().below(0x1p-60).choose(x, y) }

func expm1(x value) value {
	half := halfExpm1(x.clamp(-40, byPrecision(x, 89.0, 710.0)))
	return unlessTiny(x, half.add(half))
}

func tanh(x value) value {
	magnitude := x.number(20).lower(x.abs())
	half := halfExpm1(magnitude.add(magnitude))
	return unlessTiny(x, half.div(half.plus(1)).or(x.sign()))
}

// split returns the whole e, and the f within about a third of zero, for which a normal, positive x is (1+f) * 2^e.
func split(x value) (e, f value) {
	root, one := x.number(math.Sqrt2/2).bits, x.number(1).bits
	shifted := x.asInt().add(x.pattern(one - root))
	whole := math.Ldexp(1, x.mantissaBits())
	e = shifted.down(x.mantissaBits()).as(x.t).or(x.number(whole)).plus(-whole - float64(x.bias()))
	return e, shifted.and(x.pattern(1<<x.mantissaBits() - 1)).add(x.pattern(root)).as(x.t).plus(-1)
}

func (v value) leastNormal() float64 { return math.Ldexp(1, 1-v.bias()) }

// unusual reports where x is not a normal, positive number.
func unusual(x value) mask { return x.number(x.leastNormal()).le(x).and(x.below(math.Inf(1))).not() }

// logParts returns the whole e and the small l for which the logarithm of a normal, positive x is e*ln 2 + l.
func logParts(x value) (e, l value) {
	e, f := split(x)
	// log(1+f) is 2 atanh(s), and its first term 2s is f - s*f.
	s := f.div(f.plus(2))
	z := s.mul(s)
	rest := series(z, byPrecision(x, 4, 10), func(i int) float64 { return 2 / float64(2*i+3) })
	return e, rest.mulSub(z, f).mulSub(s, f)
}

// logOf returns e*ln 2 + l, or what the logarithm of x is if x is not a normal, positive number.
func logOf(x, e, l value) value {
	ln2 := byPrecision(x, ln2Single, ln2Double)
	l = x.number(ln2[0]).mulAdd(e, x.number(ln2[1]).mulAdd(e, l))
	x.k.rarely(unusual(x), func() {
		x.k.bail(x.above(0).and(x.below(x.leastNormal())))
		special := x.is(0).choose(x.number(math.Inf(-1)), x.below(0).choose(x.number(math.NaN()), x))
		l.assign(unusual(x).choose(special, l))
	})
	return l
}

func logarithm(x value) value {
	e, l := logParts(x)
	return logOf(x, e, l)
}

func log1p(x value) value {
	sum := x.plus(1)
	e, l := logParts(sum)
	lost := x.sub(sum.plus(-1))
	return unlessTiny(x, logOf(sum, e, l.add(lost.div(sum))))
}

// quarterTurns returns the sine and the cosine of what is left of |x| after some quarter turns.
// Their number is in the low bits of turns.
func quarterTurns(x value) (sine, cosine, turns value) {
	magnitude := x.abs()
	x.k.bail(magnitude.above(byPrecision(x, 1e5, 1e9)))
	n, r := reduce(magnitude, byPrecision(x, halfPiSingle, halfPiDouble))
	z := r.mul(r)
	sine = series(z, byPrecision(x, 4, 8), func(i int) float64 { return -alternating(i) * inverseFactorial(2*i+3) })
	cosine = series(z, byPrecision(x, 6, 9), func(i int) float64 { return alternating(i) * inverseFactorial(2*i) })
	return sine.mulAdd(z.mul(r), r), cosine, n.add(n.shifter()).asInt()
}

// turned returns the sine of an angle that is some quarter turns further on.
func turned(sine, cosine, turns value) value {
	return turns.hasBit(1).choose(cosine, sine).xor(turns.up(turns.width() - 2).sign())
}

func sin(x value) value { return turned(quarterTurns(x)).xor(x.sign()) }

func cos(x value) value {
	sine, cosine, turns := quarterTurns(x)
	return turned(sine, cosine, turns.plus(1))
}

func tan(x value) value {
	sine, cosine, turns := quarterTurns(x)
	odd := turns.hasBit(1)
	return odd.choose(cosine.neg(), sine).div(odd.choose(sine, cosine)).xor(x.sign())
}

// erfSingle is a ratio of polynomials, fitted for the least relative error up to where a Float32 result is 1.
func erfSingle(x value) value {
	x = x.clamp(-4, 4)
	z := x.mul(x)
	p := polynomial(z, 1.1283791, 0.1904056, 0.052748613, 0.0037655805, 0.00028488194, 2.0500945e-06)
	q := polynomial(z, 1, 0.5020753, 0.11410876, 0.014969145, 0.0011625267, 3.8091748e-05)
	return p.mul(x).div(q).clamp(-1, 1)
}

// erfDouble is x * exp(-x²) times a series in x², which is long but has no negative terms to cancel.
func erfDouble(x value) value {
	const saturated, terms = 5.93, 100
	coefficients, next := make([]float64, terms), new(big.Float).SetPrec(128).SetFloat64(2/math.SqrtPi)
	for i := range coefficients {
		coefficients[i], _ = next.Float64()
		next.Quo(next, big.NewFloat(float64(i)+1.5))
	}
	z := x.mul(x)
	result := exp(z.neg()).mul(polynomial(z, coefficients...)).mul(x).clamp(-1, 1)
	return x.abs().above(saturated).choose(x.number(1).or(x.sign()), result)
}

func atan2(y, x value) value {
	ay, ax := y.abs(), x.abs()
	steep := ax.lt(ay)
	small, large := steep.choose(ax, ay), steep.choose(ay, ax)
	x.k.bail(large.above(math.Ldexp(1, x.bias()-1))) // the sum below would overflow

	// Past a sixteenth of a turn, measure from the diagonal.
	diagonal := large.times(math.Sqrt2 - 1).lt(small)
	t := diagonal.choose(small.sub(large), small).div(diagonal.choose(small.add(large), large))
	t = large.is(0).choose(small, t)
	z := t.mul(t)
	rest := series(z, byPrecision(x, 8, 20), func(i int) float64 { return -alternating(i) / float64(2*i+3) })
	angle := rest.mulAdd(z.mul(t), t)

	angle = diagonal.choose(angle.plus(math.Pi/4), angle)
	angle = steep.choose(x.number(math.Pi/2).sub(angle), angle)
	return x.asInt().below(0).choose(x.number(math.Pi).sub(angle), angle).or(y.sign())
}
