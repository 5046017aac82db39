package graph

import (
	"math"
	"slices"

	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A signature is all that the trace of a stretch depends on.
type signature struct {
	key    []byte
	inputs []*tensor.Tensor // those in the registers that the stretch reads
}

// signature appends to sig that of the stretch from node start on, in a frame and a generation of the operator table.
func (p *program) signature(sig signature, generation uint64, start int, f *frame) signature {
	sig.key = appendInts(sig.key, start, int(generation))
	reads := p.reads[start].Load()
	if reads == nil {
		return sig
	}
	for _, r := range *reads {
		v := f.registers[r]
		switch sig.key = append(sig.key, byte(v.Kind())); v.Kind() {
		case dispatch.KindTensor:
			sig = sig.withTensor(v.Tensor(), p.pool)
		case dispatch.KindTensors:
			sig.key = appendInts(sig.key, len(v.Tensors()))
			for _, t := range v.Tensors() {
				sig = sig.withTensor(t, p.pool)
			}
		case dispatch.KindInt, dispatch.KindBool:
			sig.key = appendInts(sig.key, v.Int())
		case dispatch.KindFloat:
			sig.key = appendInts(sig.key, int(math.Float64bits(v.Float())))
		default:
			text := v.String()
			sig.key = append(appendInts(sig.key, len(text)), text...)
		}
	}
	sig.key = appendAliasing(sig.key, sig.inputs)
	return sig
}

// withTensor adds the layout of t, which may be nil. One from another pool ends a trace, whatever its layout.
func (sig signature) withTensor(t *tensor.Tensor, pool *tensor.Pool) signature {
	if t == nil || t.Pool() != pool {
		sig.key = appendInts(sig.key, int(t.DType()))
		return sig
	}
	sizes, strides, offset := t.Layout()
	sig.key = appendInts(sig.key, int(t.DType()), offset, t.StorageSize())
	sig.key, sig.inputs = appendInts(appendInts(sig.key, sizes...), strides...), append(sig.inputs, t)
	return sig
}

// appendAliasing appends, for each of the tensors, the first that has its storage.
func appendAliasing(key []byte, tensors []*tensor.Tensor) []byte {
	const few = 128 // up to which searching is faster than a map
	if len(tensors) <= few {
		for _, t := range tensors {
			key = append(key, byte(slices.IndexFunc(tensors, t.SharesStorage)))
		}
		return key
	}
	first := make(map[storage]int, len(tensors))
	for i, t := range slices.Backward(tensors) {
		first[storageOf(t)] = i
	}
	for _, t := range tensors {
		key = appendInts(key, first[storageOf(t)])
	}
	return key
}

// noteReads makes the signatures of the stretch from node start on cover the given registers. Every trace
// of a stretch reads the same ones in the same order, as far as it gets, so the longest list serves for all.
func (p *program) noteReads(start int, reads []Ref) {
	for {
		old := p.reads[start].Load()
		if old != nil && len(*old) >= len(reads) || p.reads[start].CompareAndSwap(old, &reads) {
			return
		}
	}
}

// A storage is equal for the tensors that share one.
type storage struct{ pin tensor.Pin }

// storageOf returns the zero storage for a tensor that is not live.
func storageOf(t *tensor.Tensor) storage {
	pin, err := t.Pin()
	if err == nil {
		pin.Unpin()
	}
	return storage{pin}
}
