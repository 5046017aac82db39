package hostmem

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"unsafe"

	"github.com/aten/aten/tensor"
)

func TestBlocksAreAlignedAndApart(t *testing.T) {
	before := allocated.Load()
	var blocks [][]byte
	for range 8 {
		for _, n := range []int{1, 1000, mapFrom, mapFrom + 1, 1<<21 - 1, 1<<21 + 5} {
			block, err := Alloc(n)
			if err != nil || len(block) != n || uintptr(unsafe.Pointer(&block[0]))%Alignment != 0 {
				t.Fatalf("asked for %d bytes, and got %d at %p with error %v", n, len(block), block, err)
			}
			copy(block, bytes.Repeat([]byte{byte(len(blocks))}, n))
			blocks = append(blocks, block)
		}
	}
	for i, block := range blocks {
		if bytes.Count(block, []byte{byte(i)}) != len(block) {
			t.Errorf("block %d was written over", i)
		}
		Free(block)
	}
	if left := allocated.Load() - before; left != 0 {
		t.Errorf("%d bytes are still counted", left)
	}
}

func TestMoreThanTheHostHas(t *testing.T) {
	for _, n := range []int{int(capacity()) + 1, math.MaxInt} {
		if _, err := Alloc(n); !errors.Is(err, tensor.ErrOutOfMemory) {
			t.Errorf("%d bytes: got error %v", n, err)
		}
	}
}
