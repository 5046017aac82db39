package rows

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"

	"github.com/aten/aten/tensor"
)

// period is the length of the block that a large operand repeats. It is prime, so that no
// two rows are alike, and too long for a processor to learn the branches of a mask.
const period = 1<<17 - 1

// An Operand is a view of storage that is filled by repeating a block, which is quick on any device.
type Operand struct {
	DType          tensor.DType
	Sizes, Strides []int
	Offset         int

	kind    string // a key of fillings
	bound   int    // what follows the kind in parentheses
	ordinal int    // among the row's operands, so that each has other values
}

// A filling is a range of values, for floats and for integers.
type filling struct {
	floats, ints [2]float64
	dtype        tensor.DType // or zero for that of the row
}

var fillings = map[string]filling{
	"x":     {floats: [2]float64{-2, 2}, ints: [2]float64{-100, 100}},
	"p":     {floats: [2]float64{0.5, 2.5}, ints: [2]float64{1, 10}},
	"u":     {floats: [2]float64{-0.9, 0.9}, ints: [2]float64{-1, 2}},
	"w":     {floats: [2]float64{-0.1, 0.1}, ints: [2]float64{-3, 4}},
	"big":   {floats: [2]float64{8, 9}, ints: [2]float64{8, 10}},
	"one":   {floats: [2]float64{0.999, 1.001}, ints: [2]float64{1, 1}},
	"o":     {},
	"mask":  {ints: [2]float64{0, 2}, dtype: tensor.Bool},
	"no":    {dtype: tensor.Bool},
	"yes":   {ints: [2]float64{1, 1}, dtype: tensor.Bool},
	"index": {dtype: tensor.Int64},
	"perm":  {dtype: tensor.Int64},
	"ramp":  {dtype: tensor.Int64},
	"ends":  {dtype: tensor.Int32},
}

// Read reports whether the call is expected to read the operand's elements.
func (o *Operand) Read() bool { return o.kind != "o" }

// Length returns the number of elements in the storage.
func (o *Operand) Length() int { return o.Offset + tensor.Span(o.Sizes, o.Strides) }

func (o *Operand) blockLength() int {
	if o.kind == "perm" || o.kind == "ramp" {
		return o.Sizes[len(o.Sizes)-1]
	}
	return min(o.Length(), period)
}

// Key is the same for operands that have the same block.
func (o *Operand) Key() string {
	return fmt.Sprint(o.kind, " ", o.DType, o.bound, o.ordinal, o.blockLength())
}

var blocks sync.Map // of []byte, by key

// Block returns the elements that the storage repeats: evenly spaced values, shuffled.
func (o *Operand) Block() []byte {
	key := o.Key()
	if block, ok := blocks.Load(key); ok {
		return block.([]byte)
	}
	n := o.blockLength()
	block := make([]byte, n*o.DType.Size())
	for i, rank := range newRandom(0, key).Perm(n) {
		o.DType.Store(block, i, o.element(i, rank, (float64(rank)+0.5)/float64(n)))
	}
	blocks.Store(key, block)
	return block
}

func (o *Operand) element(i, rank int, fraction float64) tensor.Scalar {
	within := func(r [2]float64) float64 { return r[0] + (r[1]-r[0])*fraction }
	switch {
	case o.kind == "index":
		return tensor.IntScalar(int64(fraction * float64(o.bound)))
	case o.kind == "perm":
		return tensor.IntScalar(int64(rank))
	case o.kind == "ramp":
		return tensor.IntScalar(int64(i * o.bound))
	case o.kind == "ends":
		return tensor.IntScalar(int64((i + 1) * o.bound))
	case o.DType.IsFloat():
		return tensor.FloatScalar(within(fillings[o.kind].floats))
	}
	return tensor.IntScalar(int64(math.Floor(within(fillings[o.kind].ints))))
}

// Make returns the operand as a tensor of pool.
func (o *Operand) Make(pool *tensor.Pool) (*tensor.Tensor, error) {
	storage, err := pool.Empty(o.DType, []int{o.Length()}, nil)
	if err != nil {
		return nil, err
	}
	defer storage.Release()
	total := o.Length() * o.DType.Size()
	block := o.Block()
	filled := min(len(block), total)
	err = storage.WriteStorage(block[:filled], 0)
	for ; filled < total && err == nil; filled *= 2 {
		err = tensor.CopyStorage(storage, filled, storage, 0, min(filled, total-filled))
	}
	if err != nil {
		return nil, err
	}
	return storage.View(o.Sizes, o.Strides, o.Offset)
}

// MarshalJSON describes the operand to a peer, which gets the block apart.
func (o *Operand) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		DType   string `json:"dtype"`
		Sizes   []int  `json:"sizes"`
		Strides []int  `json:"strides"`
		Offset  int    `json:"offset"`
		Length  int    `json:"length"`
		Block   string `json:"block"`
	}{o.DType.String(), o.Sizes, o.Strides, o.Offset, o.Length(), o.Key()})
}
