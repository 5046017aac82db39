package vulkan

import (
	"errors"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// translate adds to an error of the runtime the kind by which shared code knows it.
func (d *Device) translate(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, api.ErrOutOfMemory):
		return kindedError{err, tensor.ErrOutOfMemory}
	case errors.Is(err, api.ErrDeviceLost):
		// Nothing on the device is of use now, and whoever opens it again needs the memory.
		return kindedError{errors.Join(err, d.runtime.Close()), backend.ErrDeviceLost}
	}
	return err
}

// kindedError is an error that also matches a kind which its text already names.
type kindedError struct{ err, kind error }

func (e kindedError) Error() string   { return e.err.Error() }
func (e kindedError) Unwrap() []error { return []error{e.err, e.kind} }
