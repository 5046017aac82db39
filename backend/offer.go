package backend

import (
	"math/bits"
	"reflect"
	"strings"
)

// The interfaces by which a Device offers each primitive. The job's type says what it must do.
type (
	// Pointwiser is a Device that runs [Pointwise] jobs.
	Pointwiser interface{ Pointwise(*Pointwise) error }
	// Reducer is a Device that runs [Reduce] jobs.
	Reducer interface{ Reduce(*Reduce) error }
	// Scanner is a Device that runs [Scan] jobs.
	Scanner interface{ Scan(*Scan) error }
	// Sorter is a Device that runs [Sort] jobs.
	Sorter interface{ Sort(*Sort) error }
	// Scatterer is a Device that runs [Scatter] jobs.
	Scatterer interface{ Scatter(*Scatter) error }
	// MatMuler is a Device that runs [MatMul] jobs.
	MatMuler interface{ MatMul(*MatMul) error }
	// Convolver is a Device that runs [Conv] jobs.
	Convolver interface{ Conv(*Conv) error }
	// Pooler is a Device that runs [Pool] jobs.
	Pooler interface{ Pool(*Pool) error }
	// Softmaxer is a Device that runs [Softmax] jobs.
	Softmaxer interface{ Softmax(*Softmax) error }
	// Normalizer is a Device that runs [Norm] jobs.
	Normalizer interface{ Norm(*Norm) error }
	// Attender is a Device that runs [Attention] jobs.
	Attender interface{ Attention(*Attention) error }
)

// Primitives is a set of primitives.
type Primitives uint32

// The primitives, each as a set of one.
const (
	HasPointwise Primitives = 1 << iota
	HasReduce
	HasScan
	HasSort
	HasScatter
	HasMatMul
	HasConv
	HasPool
	HasSoftmax
	HasNorm
	HasAttention
)

// offers has the interface of each primitive, in the order of their bits.
var offers = [...]reflect.Type{
	reflect.TypeFor[Pointwiser](),
	reflect.TypeFor[Reducer](),
	reflect.TypeFor[Scanner](),
	reflect.TypeFor[Sorter](),
	reflect.TypeFor[Scatterer](),
	reflect.TypeFor[MatMuler](),
	reflect.TypeFor[Convolver](),
	reflect.TypeFor[Pooler](),
	reflect.TypeFor[Softmaxer](),
	reflect.TypeFor[Normalizer](),
	reflect.TypeFor[Attender](),
}

// primitivesOf returns the primitives that a type of Device implements.
func primitivesOf(device reflect.Type) Primitives {
	var set Primitives
	for i, offer := range offers {
		if device.Implements(offer) {
			set |= 1 << i
		}
	}
	return set
}

// String lists the set, as in "pointwise, matmul".
func (p Primitives) String() string {
	var names []string
	for ; p != 0; p &= p - 1 {
		names = append(names, strings.ToLower(offers[bits.TrailingZeros32(uint32(p))].Method(0).Name))
	}
	return strings.Join(names, ", ")
}

// PrimitiveOf returns the primitive that takes job.
func PrimitiveOf(job Job) Primitives {
	return jobTypes[reflect.TypeOf(job)]
}

var jobTypes = func() map[reflect.Type]Primitives {
	types := map[reflect.Type]Primitives{}
	for i, offer := range offers {
		types[offer.Method(0).Type.In(0)] = 1 << i
	}
	return types
}()

// Run hands job to the primitive of d that takes it. It returns ErrDeclined if there is none.
func Run(d Device, job Job) error {
	switch job := job.(type) {
	case *Pointwise:
		if d, ok := d.(Pointwiser); ok {
			return d.Pointwise(job)
		}
	case *Reduce:
		if d, ok := d.(Reducer); ok {
			return d.Reduce(job)
		}
	case *Scan:
		if d, ok := d.(Scanner); ok {
			return d.Scan(job)
		}
	case *Sort:
		if d, ok := d.(Sorter); ok {
			return d.Sort(job)
		}
	case *Scatter:
		if d, ok := d.(Scatterer); ok {
			return d.Scatter(job)
		}
	case *MatMul:
		if d, ok := d.(MatMuler); ok {
			return d.MatMul(job)
		}
	case *Conv:
		if d, ok := d.(Convolver); ok {
			return d.Conv(job)
		}
	case *Pool:
		if d, ok := d.(Pooler); ok {
			return d.Pool(job)
		}
	case *Softmax:
		if d, ok := d.(Softmaxer); ok {
			return d.Softmax(job)
		}
	case *Norm:
		if d, ok := d.(Normalizer); ok {
			return d.Norm(job)
		}
	case *Attention:
		if d, ok := d.(Attender); ok {
			return d.Attention(job)
		}
	}
	return ErrDeclined
}

// A Runner offers every primitive, through one function. A Device that treats
// all jobs alike, such as one that wraps another, embeds a Runner.
type Runner func(Job) error

// Pointwise implements [Pointwiser].
func (r Runner) Pointwise(job *Pointwise) error { return r(job) }

// Reduce implements [Reducer].
func (r Runner) Reduce(job *Reduce) error { return r(job) }

// Scan implements [Scanner].
func (r Runner) Scan(job *Scan) error { return r(job) }

// Sort implements [Sorter].
func (r Runner) Sort(job *Sort) error { return r(job) }

// Scatter implements [Scatterer].
func (r Runner) Scatter(job *Scatter) error { return r(job) }

// MatMul implements [MatMuler].
func (r Runner) MatMul(job *MatMul) error { return r(job) }

// Conv implements [Convolver].
func (r Runner) Conv(job *Conv) error { return r(job) }

// Pool implements [Pooler].
func (r Runner) Pool(job *Pool) error { return r(job) }

// Softmax implements [Softmaxer].
func (r Runner) Softmax(job *Softmax) error { return r(job) }

// Norm implements [Normalizer].
func (r Runner) Norm(job *Norm) error { return r(job) }

// Attention implements [Attender].
func (r Runner) Attention(job *Attention) error { return r(job) }
