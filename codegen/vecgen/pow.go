package main

import "math"

// A power multiplies the error of its logarithm by its exponent, so here a number is a pair of floats.

// A pair is a float and what it lacks of some number.
type pair struct{ high, low value }

// sumOf returns a + b, where a is zero or at least as large as b.
func sumOf(a, b value) pair {
	sum := a.add(b)
	return pair{sum, a.sub(sum).add(b)}
}

var (
	log2ESingle = []float64{0x1.715476p0, 0x1.4ae0cp-26}
	log2EDouble = []float64{0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56}
)

// log2 returns the binary logarithm of a normal, positive x.
func log2(x value) pair {
	e, f := split(x)
	inverse := x.number(1).div(f.plus(2))
	s := f.mul(inverse)
	lacking := s.mulSub(f, x.number(-2).mulAdd(s, f)).mul(inverse)

	// The logarithm of 1+f is c*atanh(s), whose slope is about c*(1+z).
	log2E := byPrecision(x, log2ESingle, log2EDouble)
	c, z := x.number(2*log2E[0]), s.mul(s)
	first := s.mul(c)
	lacking = c.mulAdd(z, c).mulAdd(lacking, s.mulSub(c, first).neg())
	rest := series(z, byPrecision(x, 6, 12), func(i int) float64 {
		if i == 0 {
			return 2 * log2E[1]
		}
		return 2 * math.Log2E / float64(2*i+1)
	}).mulAdd(s, lacking)

	most := sumOf(e, first)
	return sumOf(most.high, most.low.add(rest))
}

// exp2 returns 2^t. It rounds so nearly once that a result which is a float comes out exactly.
func exp2(t pair) value {
	x, limit := t.high, byPrecision(t.high, 200.0, 1500.0)
	clamped := x.clamp(-limit, limit)
	n, ln2 := clamped.nearest(), byPrecision(x, ln2Single, ln2Double)
	r, slope := clamped.sub(n), x.number(ln2[0])
	rest := series(r, byPrecision(x, 8, 14), func(i int) float64 {
		coefficient := inverseFactorial(i + 1)
		for range i + 1 {
			coefficient *= math.Ln2
		}
		return [...]float64{ln2[1], coefficient}[min(i, 1)]
	})
	line := slope.mulAdd(r, x.number(1))
	rest = rest.mulAdd(r, slope.mulAdd(r, x.number(1).sub(line)))
	rest = clamped.eq(x).choose(line.add(rest).mul(slope).mulAdd(t.low, rest), rest)
	return scaled(line.add(rest), n)
}

func pow(x, y value) value {
	if x.reg == nil && x.bits == x.number(2).bits {
		return exp2(pair{y, y.number(0)})
	}
	l := log2(x.abs())
	t := y.mul(l.high)
	result := exp2(pair{t, l.low.mulAdd(y, l.high.mulSub(y, t).neg())})
	x.k.rarely(unusual(x).or(result.isNaN()), func() {
		x.k.bail(x.isNot(0).and(x.abs().below(x.leastNormal())))
		result.assign(unusualPow(x, y, result))
	})
	return result
}

// unusualPow returns C's pow, given the power of x's magnitude where that is a normal number.
func unusualPow(x, y, power value) value {
	zero, infinity, magnitude := x.number(0), x.number(math.Inf(1)), x.abs()
	power = x.is(0).choose(y.below(0).choose(infinity, zero), power)
	power = magnitude.eq(infinity).choose(y.below(0).choose(zero, infinity), power)

	half, whole := y.times(0.5), y.trunc().eq(y)
	power = whole.and(half.trunc().ne(half)).choose(power.or(x.sign()), power)
	undefined := x.below(0).and(magnitude.lt(infinity)).and(whole.not()).or(x.isNaN()).or(y.isNaN())
	isOne := y.is(0).or(x.is(1)).or(x.is(-1).and(y.abs().eq(infinity)))
	return isOne.choose(x.number(1), undefined.choose(x.number(math.NaN()), power))
}
