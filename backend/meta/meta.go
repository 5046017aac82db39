// Package meta is the device "meta", whose tensors have sizes, strides and dtypes but no data.
// Operators run their usual code on it, so it gives their shapes and errors at no cost.
package meta

import (
	"fmt"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// ErrNoData is the error of reading a meta tensor, as operators whose shape depends on data do.
var ErrNoData = fmt.Errorf("%w: a meta tensor has no data", tensor.ErrDevice)

func init() {
	backend.Register("meta", func(index int) (device, error) {
		if index > 0 {
			return device{}, backend.ErrNoDevice
		}
		return device{func(backend.Job) error { return nil }}, nil
	})
}

type device struct{ backend.Runner }

type block struct{ n int }

func (b *block) Len() int { return b.n }

func (device) Alloc(n int) (tensor.Block, error)                    { return &block{n}, nil }
func (device) Free(tensor.Block)                                    {}
func (device) Upload(tensor.Block, int, []byte) error               { return nil }
func (device) Download([]byte, tensor.Block, int) error             { return ErrNoData }
func (device) Copy(tensor.Block, int, tensor.Block, int, int) error { return nil }
func (device) Synchronize() error                                   { return nil }
func (device) Describe() (string, []string)                         { return "shapes and dtypes, with no data", nil }
