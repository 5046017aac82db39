package micro

import (
	"unsafe"

	"github.com/aten/aten/tensor"
)

// Dots is the product of one row with a matrix whose columns, not rows, are contiguous.
type Dots struct {
	Cols, Depth int
	A           unsafe.Pointer // Depth adjacent elements
	B           unsafe.Pointer
	BCol        int
	Format      Format         // of B
	C           unsafe.Pointer // Cols adjacent elements, to which the products are added
}

// Dot computes d.
func (k *Kernels) Dot(d *Dots) {
	switch {
	case d.Depth >= k.Lanes && k.DType.IsFloat() && k.dotInAssembly(d):
	case k.DType == tensor.Float32:
		dot[float32](d)
	case k.DType == tensor.Float64:
		dot[float64](d)
	case k.DType == tensor.Int32:
		dot[int32](d)
	default:
		dot[int64](d)
	}
}

func dot[T number](d *Dots) {
	a, c := span[T](d.A, 0, d.Depth), span[T](d.C, 0, d.Cols)
	for j := range c {
		column, i := unsafe.Add(d.B, j*d.BCol), 0
		var s0, s1, s2, s3 T
		if d.Format == native {
			for b := span[T](column, 0, len(a)); i+4 <= len(a); i += 4 {
				x, y := (*[4]T)(a[i:]), (*[4]T)(b[i:])
				s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
			}
		}
		for ; i < len(a); i++ {
			s0, s1, s2, s3 = s1, s2, s3, s0+a[i]*element[T](d.Format, column, i)
		}
		c[j] += (s0 + s1) + (s2 + s3)
	}
}
