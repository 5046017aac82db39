package ops

import (
	"slices"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/internal/lower"
	"github.com/aten/aten/tensor"
)

// An addend turns a product p into alpha*p + beta*bias. Factors that are absent are 1.
type addend struct {
	bias        *Tensor
	beta, alpha Scalar
}

// scaledSum is alpha*p + beta*bias, from p, alpha, bias and beta. All but p may be absent.
var scaledSum = lower.NewFormula(func(x []Expr) Expr {
	p, alpha, bias, beta := x[0], x[1], x[2], x[3]
	if beta.Valid() {
		bias = bias.Mul(beta)
	}
	switch {
	case alpha.Valid() && bias.Valid():
		return p.MulAdd(alpha, bias)
	case alpha.Valid():
		return p.Mul(alpha)
	case bias.Valid():
		return p.Add(bias)
	}
	return p
})

// newAddend checks the arguments of addmm and its relatives, and drops those that change nothing.
// With a beta of 0 the bias is not read, so that its NaNs do not spread.
func newAddend(self *Tensor, beta, alpha Scalar, dtype DType, sizes []int) addend {
	if self == nil {
		return addend{}
	}
	checkDType("self", self, dtype)
	checkBroadcast("self", self, sizes)
	checkFits("beta", beta, dtype.Wide())
	checkFits("alpha", alpha, dtype.Wide())
	c := addend{bias: self}
	if alpha.Float() != 1 {
		c.alpha = alpha
	}
	if beta.Float() == 0 {
		c.bias = nil
	} else if beta.Float() != 1 {
		c.beta = beta
	}
	return c
}

// multiply stores the product of a and b, with c, in out. Vectors and batches follow the rules of matmul.
func multiply(e lower.Engine, out, a, b backend.Operand, c addend) {
	dtype := a.DType
	if a.Sizes[len(a.Sizes)-1] == 0 {
		e.Store(scaledSum, out,
			lower.Float(0, dtype), lower.Arg{}, lower.In(c.bias), lower.Scalar(c.beta, dtype))
		return
	}
	job, bias := backend.MatMul{A: a, B: b, Out: out}, e.Operand(c.bias)
	if arrange(e, &job, &bias); c.bias == nil && !c.alpha.Valid() {
		e.Run(&job)
		return
	}
	e.RunThen(&job, scaledSum, lower.Scalar(c.alpha, dtype), e.From(bias), lower.Scalar(c.beta, dtype))
}

// arrange makes the operands of p, and a bias, matrices with the same batch sizes.
// Batch dimensions along which B does not move become more rows, where the strides allow.
func arrange(e lower.Engine, p *backend.MatMul, bias *backend.Operand) {
	hasRows, hasColumns := len(p.A.Sizes) > 1, len(p.B.Sizes) > 1
	rank := max(len(p.A.Sizes), len(p.B.Sizes), 3)
	room := e.Ints(8 * rank)
	// spread gives o the job's rank. Dimensions that it lacks have size 1, and those of size 1 have stride 0.
	spread := func(o *backend.Operand, hasRows, hasColumns bool) {
		sizes, strides, own := room[:rank:rank], room[rank:2*rank:2*rank], len(o.Sizes)-1
		for d := rank - 1; d >= 0; d-- {
			sizes[d] = 1
			if own >= 0 && (d != rank-1 || hasColumns) && (d != rank-2 || hasRows) {
				if sizes[d] = o.Sizes[own]; sizes[d] > 1 {
					strides[d] = o.Strides[own]
				}
				own--
			}
		}
		o.Sizes, o.Strides, room = sizes, strides, room[2*rank:]
	}
	spread(&p.A, hasRows, true)
	spread(&p.B, true, hasColumns)
	spread(&p.Out, hasRows, hasColumns)
	spread(bias, hasRows, hasColumns)

	sizes, rows := p.Out.Sizes, rank-2
	moving := [...][]int{p.A.Strides, p.Out.Strides, bias.Strides}
	for d := rows - 1; d >= 0; d-- {
		switch {
		case p.B.Strides[d] != 0 || sizes[d] == 1:
		case !slices.ContainsFunc(moving[:], func(s []int) bool { return s[d] != s[rows]*sizes[rows] }):
			sizes[d], sizes[rows] = 1, sizes[d]*sizes[rows]
		case sizes[d] > sizes[rows]:
			sizes[d], sizes[rows] = sizes[rows], sizes[d]
			for _, s := range moving {
				s[d], s[rows] = s[rows], s[d]
			}
		}
	}
	copy(p.A.Sizes, sizes[:rows+1])
	copy(p.B.Sizes, sizes[:rows])
	bias.Sizes = sizes
}

// checkFactors fails unless b, the argument called arg, has a's dtype and the inner size that a needs.
func checkFactors(arg string, a, b *Tensor, inner int) {
	checkDType(arg, b, a.DType())
	if a.DType() == tensor.Bool {
		failf(arg, errDType, "products of %v matrices are not defined", tensor.Bool)
	}
	if a.Size(-1) != inner {
		failf(arg, errShape, "sizes %v and %v cannot be multiplied: %d is not %d",
			a.Sizes(), b.Sizes(), a.Size(-1), inner)
	}
}

// productOf returns the product of a and right, a view of b, with c.
// It has the given sizes, and is out if that is given.
func productOf(s *Scope, out, a, b *Tensor, right backend.Operand, c addend, sizes []int) *Tensor {
	e := on(s, a)
	checkDType("out", out, a.DType())
	result := out
	overwritten := func(t *Tensor) bool { return t != nil && t.SharesStorage(out) }
	if out == nil || overwritten(a) || overwritten(b) || overwritten(c.bias) || !isDense(out) {
		result = e.Empty(a.DType(), sizes, nil)
	} else {
		resizeOut(out, sizes, nil)
	}
	multiply(e, e.Operand(result), e.Operand(a), right, c)
	if out != nil && out != result {
		storeOut(s, out, result)
	}
	return result
}

// addProduct returns beta*self + alpha*(a @ b), for an a of the given rank and a b that has no other batches.
func addProduct(s *Scope, out, self, a, b *Tensor, beta, alpha Scalar, names [2]string, ranks [2]int) *Tensor {
	checkRank(names[0], a, ranks[0], ranks[0])
	checkRank(names[1], b, ranks[1], ranks[1])
	checkFactors(names[1], a, b, b.Size(max(b.Dim()-2, 0)))
	if a.Dim() == 3 && a.Size(0) != b.Size(0) {
		failf(names[1], errShape, "it has %d matrices, and %s has %d", b.Size(0), names[0], a.Size(0))
	}
	sizes := append(make([]int, 0, 3), sizesOf(a)[:a.Dim()-1]...)
	if b.Dim() > 1 {
		sizes = append(sizes, b.Size(-1))
	}
	return productOf(s, out, a, b, on(s, a).Operand(b), newAddend(self, beta, alpha, a.DType(), sizes), sizes)
}

//aten:matmul mm(Tensor self, Tensor mat2) -> Tensor
//aten:matmul mm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
func mm(s *Scope, self, mat2, out *Tensor) *Tensor {
	return addProduct(s, out, nil, self, mat2, Scalar{}, Scalar{}, [2]string{"self", "mat2"}, [2]int{2, 2})
}

//aten:matmul bmm(Tensor self, Tensor mat2) -> Tensor
//aten:matmul bmm.out(Tensor self, Tensor mat2, *, Tensor(a!) out) -> Tensor(a!)
func bmm(s *Scope, self, mat2, out *Tensor) *Tensor {
	return addProduct(s, out, nil, self, mat2, Scalar{}, Scalar{}, [2]string{"self", "mat2"}, [2]int{3, 3})
}

//aten:matmul mv(Tensor self, Tensor vec) -> Tensor
//aten:matmul mv.out(Tensor self, Tensor vec, *, Tensor(a!) out) -> Tensor(a!)
func mv(s *Scope, self, vec, out *Tensor) *Tensor {
	return addProduct(s, out, nil, self, vec, Scalar{}, Scalar{}, [2]string{"self", "vec"}, [2]int{2, 1})
}

//aten:matmul dot(Tensor self, Tensor tensor) -> Tensor
//aten:matmul dot.out(Tensor self, Tensor tensor, *, Tensor(a!) out) -> Tensor(a!)
func dot(s *Scope, self, tensorArg, out *Tensor) *Tensor {
	return addProduct(s, out, nil, self, tensorArg, Scalar{}, Scalar{}, [2]string{"self", "tensor"}, [2]int{1, 1})
}

//aten:composite vdot(Tensor self, Tensor other) -> Tensor
func vdot(s *Scope, self, other *Tensor) *Tensor { return s.Dot(self, other) }

//aten:matmul addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
//aten:matmul addmm.out(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:matmul addmm_(Tensor(a!) self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
func addmm(s *Scope, self, mat1, mat2, out *Tensor, beta, alpha Scalar) *Tensor {
	return addProduct(s, out, self, mat1, mat2, beta, alpha, [2]string{"mat1", "mat2"}, [2]int{2, 2})
}

//aten:matmul baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
//aten:matmul baddbmm.out(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:matmul baddbmm_(Tensor(a!) self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
func baddbmm(s *Scope, self, batch1, batch2, out *Tensor, beta, alpha Scalar) *Tensor {
	return addProduct(s, out, self, batch1, batch2, beta, alpha, [2]string{"batch1", "batch2"}, [2]int{3, 3})
}

//aten:matmul addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor
//aten:matmul addmv.out(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:matmul addmv_(Tensor(a!) self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
func addmv(s *Scope, self, mat, vec, out *Tensor, beta, alpha Scalar) *Tensor {
	return addProduct(s, out, self, mat, vec, beta, alpha, [2]string{"mat", "vec"}, [2]int{2, 1})
}

// addbmm is one product, whose inner dimension runs through all the matrices.
//
//aten:matmul addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor
//aten:matmul addbmm.out(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1, Tensor(a!) out) -> Tensor(a!)
//aten:matmul addbmm_(Tensor(a!) self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor(a!)
func addbmm(s *Scope, self, batch1, batch2, out *Tensor, beta, alpha Scalar) *Tensor {
	checkRank("batch1", batch1, 3, 3)
	checkRank("batch2", batch2, 3, 3)
	checkSizes("batch2", batch2, batch1.Size(0), batch1.Size(2), batch2.Size(2))
	a, b := flatten(s, transpose(s, batch1, 0, 1), 1, 2), flatten(s, batch2, 0, 1)
	return addProduct(s, out, self, a, b, beta, alpha, [2]string{"batch1", "batch2"}, [2]int{2, 2})
}

//aten:matmul matmul(Tensor self, Tensor other) -> Tensor
//aten:matmul matmul.out(Tensor self, Tensor other, *, Tensor(a!) out) -> Tensor(a!)
func matmul(s *Scope, self, other, out *Tensor) *Tensor {
	checkRank("self", self, 1, tensor.MaxRank)
	checkRank("other", other, 1, tensor.MaxRank)
	a, b := sizesOf(self), sizesOf(other)
	aBatch, bBatch := max(len(a)-2, 0), max(len(b)-2, 0)
	checkFactors("other", self, other, b[bBatch])
	sizes := append(make([]int, 0, smallRank), broadcastSizes("other", a[:aBatch], b[:bBatch])...)
	sizes = append(append(sizes, a[aBatch:len(a)-1]...), b[bBatch+1:]...)
	return productOf(s, out, self, other, on(s, self).Operand(other), addend{}, sizes)
}

//aten:matmul linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor
//aten:matmul linear.out(Tensor input, Tensor weight, Tensor? bias=None, *, Tensor(a!) out) -> Tensor(a!)
func linear(s *Scope, input, weight, bias, out *Tensor) *Tensor {
	checkRank("input", input, 1, tensor.MaxRank)
	checkRank("weight", weight, 1, 2)
	checkFactors("weight", input, weight, weight.Size(-1))
	sizes := append(make([]int, 0, smallRank), sizesOf(input)[:input.Dim()-1]...)
	e := on(s, input)
	right := e.Operand(weight)
	if weight.Dim() == 2 {
		sizes, right = append(sizes, weight.Size(0)), e.Permute(right, 1, 0)
	}
	if bias != nil {
		checkDType("bias", bias, input.DType())
		checkBroadcast("bias", bias, sizes)
	}
	return productOf(s, out, input, weight, right, addend{bias: bias}, sizes)
}

//aten:matmul bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor
func bilinear(s *Scope, input1, input2, weight, bias *Tensor) *Tensor {
	checkRank("input1", input1, 1, tensor.MaxRank)
	checkRank("weight", weight, 3, 3)
	batch := sizesOf(input1)[:input1.Dim()-1]
	checkFactors("weight", input1, weight, weight.Size(1))
	checkSizes("input2", input2, append(slices.Clip(batch), weight.Size(2))...)
	checkDType("input2", input2, input1.DType())
	checkSizes("bias", bias, weight.Size(0))
	checkDType("bias", bias, input1.DType())

	n, features := tensor.Numel(batch), weight.Size(0)
	left := matmul(s, reshape(s, input1, []int{n, weight.Size(1)}), weight, nil) // [features, n, input2's]
	left, right := transpose(s, left, 0, 1), reshape(s, input2, []int{n, weight.Size(2), 1})
	var c addend
	if bias != nil {
		c.bias = unsqueeze(s, bias, 1)
	}
	result := productOf(s, nil, left, right, on(s, right).Operand(right), c, []int{n, features, 1})
	return view(s, result, append(slices.Clip(batch), features))
}
