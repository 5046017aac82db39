package tensor

import "errors"

// Causes of failure, for use with [errors.Is].
var (
	ErrReleased    = errors.New("tensor was released")
	ErrShape       = errors.New("invalid shape")
	ErrDType       = errors.New("invalid dtype")
	ErrDevice      = errors.New("invalid device")
	ErrOutOfMemory = errors.New("out of memory")
)
