package main

import (
	"encoding/binary"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
)

// A pool holds the constants of one assembly file.
type pool struct {
	global  *ir.Global
	offsets map[string]int
}

// poolAlignment divides the size of each entry. The linker aligns the pool likewise.
const poolAlignment = 32

func newPool() *pool {
	global := ir.NewStaticGlobal("constants")
	global.Attributes = attr.RODATA | attr.NOPTR
	return &pool{global, map[string]int{}}
}

// bytes returns the address of data.
func (p *pool) bytes(data []byte) operand.Mem {
	data = append(data, make([]byte, -len(data)&(poolAlignment-1))...)
	offset, ok := p.offsets[string(data)]
	if !ok {
		offset = p.global.Size
		p.offsets[string(data)] = offset
		for i := 0; i < len(data); i += 8 {
			p.global.Append(operand.U64(binary.LittleEndian.Uint64(data[i:])))
		}
	}
	return p.global.Base().Offset(offset)
}

// repeated returns the address of poolAlignment bytes that repeat a word.
func (p *pool) repeated(word uint64) operand.Mem {
	var data []byte
	for len(data) < poolAlignment {
		data = binary.LittleEndian.AppendUint64(data, word)
	}
	return p.bytes(data)
}
