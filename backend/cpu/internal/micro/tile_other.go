//go:build !amd64 && !arm64

package micro

func (*Kernels) tileInAssembly(*Tile) bool { return false }
