package api

import (
	"errors"
	"fmt"

	"github.com/aten/aten/api/internal/vk"
)

// The kinds of error, for errors.Is.
var (
	// ErrUnavailable means that there is no loader, no driver, or no device at all.
	ErrUnavailable = errors.New("vulkan is unavailable")
	// ErrNoDevice means that there are devices, but none at an index.
	ErrNoDevice = errors.New("no such device")
	// ErrUnsupported means that the device lacks a feature, or that a request is past one of its limits.
	ErrUnsupported = errors.New("not supported by the device")
	// ErrOutOfMemory means that host or device memory ran out. The device stays usable.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrDeviceLost means that the device failed. Every later call fails too; close it and open it again.
	ErrDeviceLost = errors.New("device lost")
	// ErrDriver is any other failure of a Vulkan command.
	ErrDriver = errors.New("driver failure")
	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errors.New("invalid argument")
	// ErrClosed means that the device or sequence was closed.
	ErrClosed = errors.New("closed")
	// ErrValidation carries messages of the validation layer; see [Options.Validate].
	ErrValidation = errors.New("vulkan validation failed")
)

// check turns the result of a command into an error; action says what the command was for.
func check(action string, r vk.Result) error {
	switch r {
	case vk.Success:
		return nil
	case vk.ErrorDeviceLost:
		return fmt.Errorf("vulkan: %s: %w", action, ErrDeviceLost)
	case vk.ErrorOutOfHostMemory:
		return fmt.Errorf("vulkan: %s: %w on the host", action, ErrOutOfMemory)
	case vk.ErrorOutOfDeviceMemory, vk.ErrorTooManyObjects, vk.ErrorMemoryMapFailed:
		return fmt.Errorf("vulkan: %s: %w on the device", action, ErrOutOfMemory)
	}
	return fmt.Errorf("vulkan: %s: %w: %v", action, ErrDriver, r)
}

func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("vulkan: %w: %s", kind, fmt.Sprintf(format, args...))
}
