package lower

import (
	"errors"
	"fmt"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/expr"
)

// failf ends the running kernel with an error that wraps cause.
func failf(cause error, format string, args ...any) {
	dispatch.Abort(fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...)))
}

// Check ends the running kernel if err is not nil.
func Check(err error) {
	if err != nil {
		dispatch.Abort(err)
	}
}

func must[T any](v T, err error) T {
	Check(err)
	return v
}

// Try runs f, and returns the [expr.Fault] that it fails with, so that the kernel can say more about it.
func Try(f func()) (fault error) {
	defer func() {
		if r := recover(); r != nil {
			if fault = dispatch.Aborted(r); !errors.As(fault, new(expr.Fault)) {
				panic(r)
			}
		}
	}()
	f()
	return nil
}
