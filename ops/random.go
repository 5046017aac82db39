package ops

import (
	"cmp"
	"math"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// draw stores f in outs. Its arguments are a counter for each element, the key, and then args. Counters
// go by row-major position, so a result depends on neither its layout nor its device.
func draw(s *Scope, f *lower.Formula, g *tensor.Generator, outs []*Tensor, args ...lower.Arg) *Tensor {
	first := outs[0]
	checkWritable("self", first)
	e := on(s, first)
	operands := make([]backend.Operand, 0, 2)
	for _, out := range outs {
		operands = append(operands, e.Operand(out))
	}
	key, counter := cmp.Or(g, s.Context().Generator()).Reserve(first.Numel())
	counters := lower.Index(int(counter), e.RowMajor(sizesOf(first)))
	e.MapTo(f, operands, append(append(make([]lower.Arg, 0, 5), counters, lower.Int(int(key))), args...)...)
	return first
}

// drawPairs fills self with the two results of f, which takes the arguments that it would from [draw]. One counter
// serves an element of the first half, by row-major position, and the one that lies half of the elements after it.
func drawPairs(s *Scope, f *lower.Formula, g *tensor.Generator, self *Tensor, args ...lower.Arg) *Tensor {
	checkWritable("self", self)
	e, n := on(s, self), self.Numel()
	if !self.IsContiguous() {
		e.Map(lower.Identity, self, lower.In(drawPairs(s, f, g, e.Empty(self.DType(), sizesOf(self), nil), args...)))
		return self
	}
	key, counter := cmp.Or(g, s.Context().Generator()).Reserve(n)
	store := func(from int, first, second backend.Operand) {
		head := append(e.Args(), lower.Index(int(counter)+from, e.List(1)), lower.Int(int(key)))
		e.MapTo(f, []backend.Operand{first, second}, append(head, args...)...)
	}
	flat, half := e.Reshape(e.Operand(self), n), n/2
	if store(0, e.Narrow(flat, 0, 0, half), e.Narrow(flat, 0, half, half)); n%2 != 0 {
		store(half, e.Narrow(flat, 0, n-1, 1), e.Temp(self.DType(), 1))
	}
	return self
}

var significantBits = [...]int{tensor.BFloat16: 8, tensor.Float16: 11, tensor.Float32: 24, tensor.Float64: 53}

// fraction returns the low bits of an Int64 as a number in [0, 1) that dtype holds exactly.
func fraction(bits Expr, dtype DType) Expr {
	n := significantBits[dtype]
	if n < 32 {
		bits = bits.Cast(tensor.Int32)
	}
	whole := bits.And(bits.Const(float64(int(1)<<n - 1))).Cast(dtype.Wide())
	return whole.Mul(whole.Const(math.Ldexp(1, -n)))
}

// fractions returns two independent fractions, given the first arguments of a draw.
func fractions(x []Expr, dtype DType) (_, _ Expr) {
	bits := x[0].Random(x[1])
	if dtype == tensor.Float64 {
		return fraction(bits, dtype), fraction(bits.Random(x[1]), dtype)
	}
	return fraction(bits, dtype), fraction(bits.Shr(bits.Const(32)), dtype)
}

// ofFractions returns the formula for [drawPairs] that applies f to each of two fractions. It takes their dtype, and
// then f's other arguments.
func ofFractions(f func(u Expr, dtype DType, x []Expr) Expr) *lower.Formula {
	return lower.NewFormulas(func(x []Expr) []Expr {
		dtype := lower.ChoiceOf[DType](x[2])
		u, v := fractions(x, dtype)
		return []Expr{f(u, dtype, x[3:]), f(v, dtype, x[3:])}
	})
}

var unitDraw = ofFractions(func(u Expr, _ DType, _ []Expr) Expr { return u })

var uniformDraw = ofFractions(func(u Expr, dtype DType, x []Expr) Expr {
	from, to := x[0], x[1]
	y := u.Mul(to.Sub(from)).Add(from).Cast(dtype)
	return y.Lt(to).Select(y, from) // rounding may reach the open end
})

//aten:pointwise uniform_(Tensor(a!) self, float from=0., float to=1., *, Generator? generator=None) -> Tensor(a!)
func uniformInPlace(s *Scope, self *Tensor, from, to float64, generator *tensor.Generator) *Tensor {
	dtype := self.DType()
	checkFloat("self", dtype)
	if _, greatest := dtype.Limits(); !(from <= to) || max(-from, to, to-from) > greatest.Float() {
		failf("to", errArgument, "[%v, %v) is not a range of %v", from, to, dtype)
	}
	if from == 0 && to == 1 {
		return drawPairs(s, unitDraw, generator, self, lower.Choice(dtype))
	}
	return drawPairs(s, uniformDraw, generator, self,
		lower.Choice(dtype), lower.Float(from, dtype).As(dtype), lower.Float(to, dtype).As(dtype))
}

// normalDraw is the Box-Muller transform.
var normalDraw = lower.NewFormulas(func(x []Expr) []Expr {
	mean, std := x[2], x[3]
	u, v := fractions(x, mean.Type())
	radius, angle := u.Const(1).Sub(u).Log().Mul(u.Const(-2)).Sqrt().Mul(std), v.Mul(v.Const(2*math.Pi))
	return []Expr{angle.Cos().MulAdd(radius, mean), angle.Sin().MulAdd(radius, mean)}
})

//aten:pointwise normal_(Tensor(a!) self, float mean=0., float std=1., *, Generator? generator=None) -> Tensor(a!)
func normalInPlace(s *Scope, self *Tensor, mean, std float64, generator *tensor.Generator) *Tensor {
	if !(std >= 0) {
		failf("std", errArgument, "%v is negative", std)
	}
	if self.Numel() == 0 {
		return self
	}
	checkFloat("self", self.DType())
	return drawPairs(s, normalDraw, generator, self, lower.Float(mean, self.DType()), lower.Float(std, self.DType()))
}

var exponentialDraw = ofFractions(func(u Expr, dtype DType, x []Expr) Expr {
	// A fraction of 0 is moved up by half a step, so that no result is 0.
	return u.Max(u.Const(math.Ldexp(0.5, -significantBits[dtype]))).Log().Mul(x[0])
})

//aten:pointwise exponential_(Tensor(a!) self, float lambd=1., *, Generator? generator=None) -> Tensor(a!)
func exponentialInPlace(s *Scope, self *Tensor, lambd float64, generator *tensor.Generator) *Tensor {
	checkFloat("self", self.DType())
	if !(lambd > 0) {
		failf("lambd", errArgument, "%v is not positive", lambd)
	}
	wide := self.DType().Wide()
	return drawPairs(s, exponentialDraw, generator, self, lower.Choice(wide), lower.Float(-1/lambd, wide))
}

//aten:pointwise rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise rand.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func randUniform(s *Scope, size []int, generator *tensor.Generator, dtype DType, device *tensor.Device) *Tensor {
	return uniformInPlace(s, newTensor(s, nil, size, nil, dtype, device), 0, 1, generator)
}

//aten:pointwise randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise randn.generator(SymInt[] size, *, Generator? generator, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func randNormal(s *Scope, size []int, generator *tensor.Generator, dtype DType, device *tensor.Device) *Tensor {
	return normalInPlace(s, newTensor(s, nil, size, nil, dtype, device), 0, 1, generator)
}

//aten:pointwise rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func randLike(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return uniformInPlace(s, emptyLike(s, self, dtype, device, memoryFormat), 0, 1, nil)
}

//aten:pointwise randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor
func randnLike(s *Scope, self *Tensor, dtype DType, device *tensor.Device, memoryFormat tensor.MemoryFormat) *Tensor {
	return normalInPlace(s, emptyLike(s, self, dtype, device, memoryFormat), 0, 1, nil)
}

// highProduct returns the high 64 bits of the product of two Int64s, taken as unsigned.
func highProduct(a, b Expr) Expr {
	low := func(x Expr) Expr { return x.And(x.Const(math.MaxUint32)) }
	high := func(x Expr) Expr { return low(x.Shr(x.Const(32))) }
	first := high(a).Mul(low(b)).Add(high(low(a).Mul(low(b))))
	second := low(a).Mul(high(b)).Add(low(first))
	return high(a).Mul(high(b)).Add(high(first)).Add(high(second))
}

// narrowBits bounds the ranges of narrowDraw, within which chances differ by at most one part in 2^15.
const narrowBits = 24

var (
	rawDraw     = lower.NewFormula(func(x []Expr) Expr { return x[0].Random(x[1]) })
	integerDraw = lower.NewFormula(func(x []Expr) Expr { return highProduct(x[0].Random(x[1]), x[3]).Add(x[2]) })
	// narrowDraw needs only one product: it scales a fraction with as many bits as that has room for.
	narrowDraw = lower.NewFormula(func(x []Expr) Expr {
		const n = 63 - narrowBits
		bits := x[0].Random(x[1])
		return bits.And(bits.Const(1<<n - 1)).Mul(x[3]).Shr(bits.Const(n)).Add(x[2])
	})
)

//aten:pointwise randint(SymInt high, SymInt[] size, *, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise randint.low(SymInt low, SymInt high, SymInt[] size, *, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:pointwise randint.low_generator(SymInt low, SymInt high, SymInt[] size, *, Generator? generator, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func randint(s *Scope, low, high int, size []int, generator *tensor.Generator,
	dtype DType, device *tensor.Device,
) *Tensor {
	dtype = cmp.Or(dtype, tensor.Int64)
	if low >= high || high-low < 0 {
		failf("high", errArgument, "[%d, %d) is empty, or wider than int64", low, high)
	}
	if least, greatest := dtype.Limits(); float64(low) < least.Float() || float64(high-1) > greatest.Float() {
		failf("high", errArgument, "[%d, %d) is not a range of %v", low, high, dtype)
	}
	out, formula := newTensor(s, nil, size, nil, dtype, device), integerDraw
	if high-low <= 1<<narrowBits {
		formula = narrowDraw
	}
	return draw(s, formula, generator, []*Tensor{out}, lower.Int(low), lower.Int(high-low))
}

//aten:sort randperm(SymInt n, *, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
//aten:sort randperm.generator(SymInt n, *, Generator? generator, ScalarType? dtype=4, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor
func randperm(s *Scope, n int, generator *tensor.Generator, dtype DType, device *tensor.Device) *Tensor {
	dtype = cmp.Or(dtype, tensor.Int64)
	last := tensor.IntScalar(int64(n - 1))
	if n > 0 && (last.To(dtype).Int() != last.Int() || dtype.IsFloat() && n-1 > 1<<significantBits[dtype]) {
		failf("n", errArgument, "%v cannot hold every number below %d", dtype, n)
	}
	keys := draw(s, rawDraw, generator, []*Tensor{newTensor(s, nil, []int{n}, nil, tensor.Int64, device)})
	e := on(s, keys)
	order := e.Empty(tensor.Int64, []int{n}, nil)
	e.Run(&backend.Sort{In: e.Operand(keys), Values: e.Temp(tensor.Int64, n), Indices: e.Operand(order)})
	return converted(s, order, dtype)
}

func isProbability(p Expr) Expr { return p.Ge(p.Const(0)).And(p.Le(p.Const(1))) }

func checkProbability(arg string, p float64) {
	if !(p >= 0 && p <= 1) {
		failf(arg, errArgument, "%v is not a probability", p)
	}
}

// succeeds returns true with probability p.
func succeeds(counter, key, p Expr) Expr { return fraction(counter.Random(key), p.Type()).Lt(p) }

var bernoulliDraw = ofFractions(func(u Expr, _ DType, x []Expr) Expr { return u.Lt(x[0]) })

//aten:pointwise bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!) as BernoulliInPlace
func bernoulliInPlace(s *Scope, self *Tensor, p float64, generator *tensor.Generator) *Tensor {
	checkProbability("p", p)
	return drawPairs(s, bernoulliDraw, generator, self, lower.Choice(tensor.Float32), lower.Float(p, tensor.Float32))
}

var checkedBernoulliDraw = lower.NewFormula(func(x []Expr) Expr {
	return succeeds(x[0], x[1], x[2].Check(isProbability(x[2]), expr.ErrValue))
})

// bernoulli takes its probabilities from self, unless it is given one.
//
//aten:pointwise bernoulli(Tensor self, *, Generator? generator=None) -> Tensor
//aten:pointwise bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor
func bernoulli(s *Scope, self *Tensor, p *float64, generator *tensor.Generator) *Tensor {
	out := emptyLike(s, self, 0, nil, tensor.Contiguous)
	if p != nil {
		return bernoulliInPlace(s, out, *p, generator)
	}
	checkFloat("self", self.DType())
	if fault := lower.Try(func() {
		draw(s, checkedBernoulliDraw, generator, []*Tensor{out}, lower.In(self))
	}); fault != nil {
		failf("self", fault, "its elements must be in [0, 1]")
	}
	return out
}
