package micro

import "github.com/aten/aten/backend/cpu/internal/isa"

// maskTable is where AVX2 finds its masks: the vector that starts n lanes before the middle picks the first n.
var maskTable = [8]int64{-1, -1, -1, -1} //nolint:unused // read by the assembly

// Each of these runs a routine in assembly if there is one, and reports whether there was.
// They call directly, since arguments of a function value would move to the heap.

func (k *Kernels) tileInAssembly(args *Tile) bool {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		tileFloat32AVX512(args)
	case k.set == isa.AVX512:
		tileFloat64AVX512(args)
	case k.set == isa.AVX2 && k.Size == 4:
		tileFloat32AVX2(args)
	case k.set == isa.AVX2:
		tileFloat64AVX2(args)
	}
	return k.set != isa.Portable
}

func (k *Kernels) dotInAssembly(args *Dots) bool {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		dotFloat32AVX512(args)
	case k.set == isa.AVX512:
		dotFloat64AVX512(args)
	case k.set == isa.AVX2 && k.Size == 4:
		dotFloat32AVX2(args)
	case k.set == isa.AVX2:
		dotFloat64AVX2(args)
	}
	return k.set != isa.Portable
}

func (k *Kernels) exponentiateInAssembly(args *Scores) bool {
	switch k.set {
	case isa.AVX512:
		exponentiateFloat32AVX512(args)
	case isa.AVX2:
		exponentiateFloat32AVX2(args)
	}
	return k.set != isa.Portable
}

func (k *Kernels) argmaxInAssembly(args *Window) bool {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		argmaxFloat32AVX512(args)
	case k.set == isa.AVX512:
		argmaxFloat64AVX512(args)
	case k.set == isa.AVX2 && k.Size == 4:
		argmaxFloat32AVX2(args)
	case k.set == isa.AVX2:
		argmaxFloat64AVX2(args)
	}
	return k.set != isa.Portable
}

func (k *Kernels) transformInAssembly(args *Transform) bool {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		transformFloat32AVX512(args)
	case k.set == isa.AVX512:
		transformFloat64AVX512(args)
	case k.set == isa.AVX2 && k.Size == 4:
		transformFloat32AVX2(args)
	case k.set == isa.AVX2:
		transformFloat64AVX2(args)
	}
	return k.set != isa.Portable
}

// Slide computes a line, if [Kernels.CanSlide].
func (k *Kernels) Slide(args *Line) {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		lineFloat32AVX512(args)
	case k.set == isa.AVX512:
		lineFloat64AVX512(args)
	case k.Size == 4:
		lineFloat32AVX2(args)
	default:
		lineFloat64AVX2(args)
	}
}

func interleaveInAssembly(args *interleaving) { interleaveFloat32AVX512(args) }

func (k *Kernels) integerTileInAssembly(args *Tile) bool {
	switch {
	case k.set == isa.AVX512 && k.Size == 4:
		tileInt32AVX512(args)
	case k.set == isa.AVX512:
		tileInt64AVX512(args)
	case k.set == isa.AVX2 && k.Size == 4:
		tileInt32AVX2(args)
	default:
		return false
	}
	return true
}
