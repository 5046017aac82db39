//go:build !amd64

package micro

// There is no assembly for this processor.

func (*Kernels) tileInAssembly(*Tile) bool           { return false }
func (*Kernels) dotInAssembly(*Dots) bool            { return false }
func (*Kernels) widenInAssembly(*move) bool          { return false }
func (*Kernels) transposeInAssembly(*move) bool      { return false }
func (*Kernels) exponentiateInAssembly(*Scores) bool { return false }
func (*Kernels) argmaxInAssembly(*Window) bool       { return false }
func (*Kernels) thinInAssembly(*thinning) bool       { return false }
func (*Kernels) integerTileInAssembly(*Tile) bool    { return false }

func interleaveInAssembly(*move) { panic("micro: no kernels for pairs") }
