//go:build !amd64

package micro

// Only amd64 has assembly for these.

func (*Kernels) dotInAssembly(*Dots) bool            { return false }
func (*Kernels) exponentiateInAssembly(*Scores) bool { return false }
func (*Kernels) argmaxInAssembly(*Window) bool       { return false }
func (*Kernels) transformInAssembly(*Transform) bool { return false }
func (*Kernels) integerTileInAssembly(*Tile) bool    { return false }

// Slide computes a line, if [Kernels.CanSlide].
func (*Kernels) Slide(*Line) { panic("micro: no kernels for lines") }

func interleaveInAssembly(*interleaving) { panic("micro: no kernels for pairs") }
