package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/aten/aten/backend"
)

// A digest names data by how it is computed, so it is the same in every trace that has that data.
type digest [sha256.Size]byte

// part returns the digest of the i-th thing that d stands for.
func (d digest) part(i int) digest {
	var room [sha256.Size + binary.MaxVarintLen64]byte
	return sha256.Sum256(binary.AppendVarint(append(room[:0], d[:]...), int64(i)))
}

// unique returns a digest that no computation has.
func unique(family byte, n int) (d digest) {
	d[0] = family
	binary.LittleEndian.PutUint64(d[1:], uint64(n))
	return d
}

// Families of unique digests.
const (
	ofWeight = iota + 1
	ofVariable
)

// appendJob appends all that decides the results of s.
func appendJob(text []byte, s *step) []byte {
	if job, ok := s.job.(*backend.Reduce); ok {
		text = appendInts(text, int(job.Op), job.Kept, int(math.Float64bits(job.Divisor)))
	}
	if job := mapOf(s.job); job != nil {
		// Equal programs are one pointer, for the life of the process.
		text = binary.AppendUvarint(text, uint64(reflect.ValueOf(job.Program).Pointer()))
		for i, v := range job.Params {
			text = binary.AppendUvarint(text, v.Bits(job.Program.Params[i]))
		}
		for _, o := range allOperands(s.job) {
			text = appendLayout(text, o)
		}
	} else {
		bare := backend.ShallowClone(s.job)
		for _, o := range allOperands(bare) {
			o.Block = nil
		}
		text = fmt.Appendf(text, "%T%[1]v", bare)
	}
	for _, o := range s.read {
		text = append(text, bufferOf(o).id[:]...)
	}
	for _, o := range s.written {
		b := bufferOf(o)
		if text = appendInts(text, b.size); b.recipe != nil {
			text = append(text, b.id[:]...)
		}
	}
	return text
}

func appendLayout(text []byte, o *backend.Operand) []byte {
	return appendInts(appendInts(appendInts(text, int(o.DType), o.Offset, o.Window), o.Sizes...), o.Strides...)
}

// appendInts appends a list of numbers, with its length.
func appendInts(text []byte, values ...int) []byte {
	text = binary.AppendUvarint(text, uint64(len(values)))
	for _, v := range values {
		text = binary.AppendVarint(text, int64(v))
	}
	return text
}
