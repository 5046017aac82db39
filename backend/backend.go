// Package backend is the contract that a backend meets.
//
// A backend must bring only memory and copies: see [Device]. Every operator then runs on it,
// through the CPU fallback. Each primitive that its Device also implements moves a family of
// operators onto the device:
//
//	Pointwiser  arithmetic, activations, casts, fills, strided copies, indexing, random numbers
//	Reducer     sums, means, extremes; and by default softmax, norms and pooling
//	Scanner     cumulative sums and products
//	Sorter      sort and top-k
//	Scatterer   indexed writes
//	MatMuler    matrix products; and by default convolution and attention
//
// [Convolver], [Pooler], [Softmaxer], [Normalizer] and [Attender] replace those defaults with
// fused kernels, and [Packer] and [Recorder] speed up models.
//
// # Jobs
//
// A primitive receives a job: a struct that names its operands. Shared code has checked it. No
// size is zero, every operand lies inside its block, and an output overlaps neither itself nor any
// other operand, unless the job says otherwise. Operands have any strides and any offset.
//
// A primitive may return [ErrDeclined] for any job, before it has written anything. Shared code
// then tries simpler jobs (contiguous operands, one instruction at a time, no epilogue), and last the CPU.
//
// A job and its slices belong to the caller again once the primitive returns, even if the work is only
// queued. Primitives are called from many goroutines at once, and give the same bits on every run.
package backend

import (
	"errors"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A Device is one open device of a backend.
type Device interface {
	tensor.Memory
	// Synchronize waits for all queued work.
	Synchronize() error
}

var (
	// ErrDeclined is returned, bare, by a primitive that leaves a job to shared code.
	ErrDeclined = dispatch.ErrDeclined
	// ErrNoDevice is wrapped by the error of opening a device that is not there.
	ErrNoDevice = errors.New("no such device")
	// ErrDeviceLost is wrapped by every error of a device that has stopped working.
	ErrDeviceLost = errors.New("device lost")
)

// A Describer is a Device that says what it is, for people to read.
type Describer interface {
	// Describe returns the hardware's name and what it supports.
	Describe() (name string, features []string)
}

// A Mortal is a Device that can stop working for good. Once it has, its tensors
// give errors, and the next use of its name opens the device afresh.
type Mortal interface {
	// Lost reports whether the device has stopped working. It must be cheap.
	Lost() bool
}

// A Threader is a Device that computes on the host's threads, and can be held to fewer.
type Threader interface {
	// WithThreads returns a Device with the same memory and abilities, whose jobs each use at most n threads.
	WithThreads(n int) Device
}

// A Packer is a Device that multiplies faster by weights in a layout of its own.
type Packer interface {
	// Pack returns a block with the contents of a MatMul's B or a Conv's Weight, or ErrDeclined.
	// The job's other operands may lack their blocks. The result then stands, with Packed set, for that
	// operand in any job that differs from this one only in its other operands, their batch, row and spatial
	// sizes, and its epilogue. Such jobs must not be declined. The caller frees the block with Free.
	Pack(job Job) (tensor.Block, error)
}

// An Unpacker is a [Packer] that can give weights back, so that a model need not keep them twice.
type Unpacker interface {
	// Unpack stores the contents of packed in the B or Weight of job, which is
	// the job that Pack got but for that operand's block. It need not be fast.
	Unpack(job Job, packed tensor.Block) error
}

// A ConsumingPacker is an [Unpacker] that can pack weights without holding all of them twice.
type ConsumingPacker interface {
	Unpacker
	// PackConsuming is like Pack, but unless it fails it may leave anything in the elements of the B or Weight.
	PackConsuming(job Job) (tensor.Block, error)
}

// A Recorder is a Device that runs a list of jobs faster if it has seen the list before.
type Recorder interface {
	// Record prepares jobs to run in order, or returns ErrDeclined if it would decline any.
	// The blocks in slots are placeholders, known only by identity and length, that each run
	// replaces. All other blocks stay allocated, and the jobs unchanged, until the Recording is closed.
	Record(jobs []Job, slots []tensor.Block) (Recording, error)
}

// A Pacer is a [Recorder] that knows its speed. It gets long lists of jobs in parts, between which a run can stop.
type Pacer interface {
	// Pace returns the work that takes about a tenth of a second at most: bytes moved, plus multiply-adds over 16.
	Pace() int
}

// A Recording is a prepared list of jobs. One goroutine uses it at a time.
type Recording interface {
	// Run queues the jobs, with blocks[i] in place of slot i; blocks that are written are distinct from
	// all others. If a job has a Check, Run waits at the end and returns the faults.
	Run(blocks []tensor.Block) error
	// Close frees the recording, once its queued runs are done.
	Close()
}
