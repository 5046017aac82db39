package ops

import "github.com/aten/aten/tensor"

// PyTorch has NumPy's names for some operators beside its own, and an exported graph keeps whichever the model used.

//aten:arithmetic multiply.Tensor(Tensor self, Tensor other) -> Tensor
//aten:arithmetic multiply.Scalar(Tensor self, Scalar other) -> Tensor
var multiplySynonym = mul

//aten:arithmetic divide.Tensor(Tensor self, Tensor other) -> Tensor
//aten:arithmetic divide.Scalar(Tensor self, Scalar other) -> Tensor
var divideSynonym = trueDivide

//aten:arithmetic subtract.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
//aten:arithmetic subtract.Scalar(Tensor self, Scalar other, Scalar alpha=1) -> Tensor
var subtractSynonym = sub

//aten:pointwise greater.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise greater.Scalar(Tensor self, Scalar other) -> Tensor
var greaterSynonym = gt

//aten:pointwise greater_equal.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise greater_equal.Scalar(Tensor self, Scalar other) -> Tensor
var greaterEqualSynonym = ge

//aten:pointwise less.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise less.Scalar(Tensor self, Scalar other) -> Tensor
var lessSynonym = lt

//aten:pointwise less_equal.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise less_equal.Scalar(Tensor self, Scalar other) -> Tensor
var lessEqualSynonym = le

//aten:pointwise not_equal.Tensor(Tensor self, Tensor other) -> Tensor
//aten:pointwise not_equal.Scalar(Tensor self, Scalar other) -> Tensor
var notEqualSynonym = ne

//aten:pointwise negative(Tensor self) -> Tensor
var negativeSynonym = neg

//aten:pointwise absolute(Tensor self) -> Tensor
var absoluteSynonym = abs

//aten:pointwise arccos(Tensor self) -> Tensor
var arccosSynonym = acos

//aten:pointwise arcsin(Tensor self) -> Tensor
var arcsinSynonym = asin

//aten:pointwise arctan(Tensor self) -> Tensor
var arctanSynonym = atan

//aten:pointwise arctan2(Tensor self, Tensor other) -> Tensor
var arctan2Synonym = atan2

//aten:view moveaxis.int(Tensor(a) self, int source, int destination) -> Tensor(a)
//aten:view moveaxis.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a) as MoveaxisList
func moveaxis(s *Scope, self *Tensor, source, destination []int) *Tensor {
	return movedim(s, self, source, destination)
}

//aten:view swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)
func swapdims(s *Scope, self *Tensor, dim0, dim1 int) *Tensor { return transpose(s, self, dim0, dim1) }

//aten:copy ravel(Tensor(a) self) -> Tensor(a)
func ravel(s *Scope, self *Tensor) *Tensor {
	return view(s, contiguous(s, self, tensor.Contiguous), []int{-1})
}
