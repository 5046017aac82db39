package dispatch

import (
	"errors"
	"fmt"
)

// Causes of failure, for use with [errors.Is].
var (
	ErrSchema          = errors.New("invalid schema")
	ErrUnknownOperator = errors.New("unknown operator")
	ErrArgument        = errors.New("invalid argument")
	ErrNoKernel        = errors.New("no kernel")
	ErrFallback        = errors.New("the CPU fallback is forbidden")
	ErrPanic           = errors.New("kernel panicked")
)

// ErrDeclined is returned, bare, by a kernel that leaves a call to the next in order. It must have changed nothing.
var ErrDeclined = errors.New("declined")

// An Error is the failure of a call.
type Error struct {
	Op  string // the operator's full name; still empty while a mode has the error
	Arg string // the argument at fault, if it is one in particular
	Err error
}

// Error names the operator, the argument and the cause.
func (e *Error) Error() string {
	text := fmt.Sprint(e.Err)
	if e.Arg != "" {
		text = "argument " + e.Arg + ": " + text
	}
	if e.Op != "" {
		text = e.Op + ": " + text
	}
	return text
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// blame returns err as a failure of op. A kernel may name the argument with an Error that has no Op.
func (op *Operator) blame(err error) error {
	if e, ok := err.(*Error); ok && e.Op == "" { //nolint:errorlint // only the outermost error is completed
		return &Error{op.name, e.Arg, e.Err}
	}
	return &Error{Op: op.name, Err: err}
}

// An abort is the panic by which Abort ends a kernel.
type abort struct{ err error }

// Abort ends the running kernel at once, and its call returns err.
// It must be called on the goroutine that the kernel was called on.
func Abort(err error) { panic(abort{err}) }

// Aborted returns the error of a panic that [Abort] began, given what recover returned, and nil for any other.
func Aborted(recovered any) error {
	a, _ := recovered.(abort)
	return a.err
}
