package aten

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// An Error is the failure of a call. It names the operator and the argument, and wraps one of the causes below.
type Error = dispatch.Error

// Causes of failure, for use with [errors.Is].
var (
	ErrUnknownOperator = dispatch.ErrUnknownOperator // no overload has the name
	ErrSchema          = dispatch.ErrSchema          // a schema is malformed, taken, or does not match its function
	ErrArgument        = dispatch.ErrArgument        // an argument is missing, or of the wrong type or value
	ErrShape           = tensor.ErrShape             // sizes do not fit together, or overflow
	ErrDType           = tensor.ErrDType             // the operator does not take the dtype
	ErrDevice          = tensor.ErrDevice            // a device is unknown, or tensors are on different ones
	ErrReleased        = tensor.ErrReleased          // a tensor was used after its release

	ErrIndex        error = expr.ErrIndex        // an index or a dimension is out of range
	ErrZeroDivision error = expr.ErrZeroDivision // an integer was divided by zero
	ErrOverflow     error = expr.ErrOverflow     // a number does not fit a dtype
	ErrValue        error = expr.ErrValue        // an assertion on data failed

	ErrNoKernel    = dispatch.ErrNoKernel  // nothing serves the operator on the device
	ErrFallback    = dispatch.ErrFallback  // the call needs the CPU fallback, which was forbidden
	ErrPanic       = dispatch.ErrPanic     // a kernel panicked
	ErrOutOfMemory = tensor.ErrOutOfMemory // the device is full, or a limit was reached
	ErrNoDevice    = backend.ErrNoDevice   // the device is not there, or lacks a driver
	ErrDeviceLost  = backend.ErrDeviceLost // the device stopped working
)
