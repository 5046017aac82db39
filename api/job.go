package api

import (
	"encoding/binary"
	"math"
)

const (
	minPushWords = 32 // that Vulkan guarantees
	maxPushWords = 64 // that we use
	pushHeader   = 4  // words: the addresses of the parameter block and of the status
	statusBytes  = 16
)

// Job is one run of a compute shader. The shader finds its arguments in its push constants:
//
//	layout(push_constant) uniform Push {
//	    uint64_t params; // the address of a copy of Job.Params, aligned to 16
//	    uint64_t status; // the address of {uint code; int64_t value}, if Job.Check is set
//	    ...              // Job.Push
//	};
//
// The job's slices are copied before Dispatch returns.
type Job struct {
	Pipeline *Pipeline
	Groups   [3]uint32 // work groups along each axis; a zero means no work
	Push     Words     // at most Limits.Push
	Params   Words

	// Reads and Writes cover all memory that the shader touches. A range that it both reads and writes need only
	// be in Writes. Nothing holds the shader to them, but other work is ordered by them alone.
	Reads, Writes []Range

	// Cost estimates the job's duration, as the bytes that a plain copy would move in that time; 16 float32
	// multiply-adds count as one. It bounds the work in a submission. Zero means the size of Reads and Writes.
	Cost int64

	// Check, if set, gives the job a status, which starts as zero. Dispatch then waits for the job, and returns what
	// Check makes of a status whose code is not zero.
	Check func(Status) error
}

// Status is what a shader reports about the data that it met. The meaning is the job's own.
type Status struct {
	Code  uint32
	Value int64
}

// verdict applies a job's Check to the status at the start of data.
func verdict(check func(Status) error, data []byte) error {
	if code := binary.LittleEndian.Uint32(data); code != 0 {
		return check(Status{code, int64(binary.LittleEndian.Uint64(data[8:]))})
	}
	return nil
}

// Stream takes jobs in order. A [Device] runs them, and a [Sequence] keeps them for later.
type Stream interface {
	// Dispatch adds a job.
	Dispatch(job *Job) error
}

// Words builds the arguments of a shader, laid out as GLSL's std430 lays out scalars.
type Words []uint32

// Uint32 appends 32-bit values.
func (w Words) Uint32(values ...uint32) Words { return append(w, values...) }

// Float32 appends a float.
func (w Words) Float32(value float32) Words { return append(w, math.Float32bits(value)) }

// Uint64 appends a 64-bit value, such as an address, after a word of padding if it would be misaligned.
func (w Words) Uint64(value uint64) Words {
	if len(w)%2 != 0 {
		w = append(w, 0)
	}
	return append(w, uint32(value), uint32(value>>32))
}

// Grid lays out n work groups within the limits of every device. The shader numbers them by
// (z*gl_NumWorkGroups.y + y)*gl_NumWorkGroups.x + x, and must ignore those from n on.
func Grid(n int64) [3]uint32 {
	const limit = 65535
	if n <= limit {
		return [3]uint32{uint32(n), 1, 1}
	}
	z := (n + limit*limit - 1) / (limit * limit)
	y := (n + limit*z - 1) / (limit * z)
	return [3]uint32{uint32((n + y*z - 1) / (y * z)), uint32(y), uint32(z)}
}

// validate checks all that can be checked of a job before its pipeline is built.
func (j *Job) validate(d *Device) error {
	switch limit, push := &d.adapter.Limits.Groups, d.adapter.Limits.Push; {
	case j.Pipeline == nil || j.Pipeline.device != d:
		return errorf(ErrInvalid, "job has no pipeline of this device")
	case len(j.Push) > push:
		return errorf(ErrInvalid, "shader %s: %d words to push, of at most %d", j.Pipeline.name, len(j.Push), push)
	case j.Groups[0] > limit[0] || j.Groups[1] > limit[1] || j.Groups[2] > limit[2]:
		return errorf(ErrUnsupported, "shader %s: %v work groups, of at most %v", j.Pipeline.name, j.Groups, *limit)
	}
	return nil
}

func (j *Job) empty() bool { return j.Groups[0] == 0 || j.Groups[1] == 0 || j.Groups[2] == 0 }

func (j *Job) cost() int64 {
	if j.Cost > 0 {
		return j.Cost
	}
	var bytes int64
	for _, r := range j.Reads {
		bytes += r.Size
	}
	for _, r := range j.Writes {
		bytes += r.Size
	}
	return bytes
}

// Dispatch queues a job, once its pipeline is built. It waits for the job only if that has a Check.
func (d *Device) Dispatch(job *Job) error {
	stream := Deferred{device: d}
	if err := stream.Dispatch(job); err != nil || job.Check == nil {
		return err
	}
	return stream.Wait()
}
