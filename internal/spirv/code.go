// Package spirv reads SPIR-V modules, and completes them at run time.
//
// A module is compiled ahead of time with a library of functions and a few stubs. Linking gives each stub a body that
// is a list of calls, and drops every function that the entry point then cannot reach. A driver thus sees only the
// code that a job needs, and no shader compiler has to be at hand.
package spirv

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
)

// Code is a module whose instructions are whole, and which has a compute entry point named main.
type Code []uint32

// Decode checks the outline of a module.
func Decode(data []byte) (Code, error) {
	if len(data) < 4*headerWords || len(data)%4 != 0 || binary.LittleEndian.Uint32(data) != magic {
		return nil, errors.New("it is not SPIR-V")
	}
	c := make(Code, len(data)/4)
	for i := range c {
		c[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	for at := headerWords; at < len(c); at += int(c[at] >> 16) {
		if n := int(c[at] >> 16); n == 0 || at+n > len(c) {
			return nil, fmt.Errorf("it is damaged at word %d", at)
		}
	}
	if id, _ := c.entryPoint(); id == 0 {
		return nil, errors.New("it has no compute entry point named main")
	}
	return c, nil
}

// Version returns the version of SPIR-V, as in [Version16].
func (c Code) Version() uint32 { return c[versionWord] }

// Capabilities yields those that the module declares.
func (c Code) Capabilities() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for _, in := range instructions(c[headerWords:]) {
			if in.op() != opCapability || !yield(in.word(1)) {
				return
			}
		}
	}
}

// entryPoint returns the id of main, or 0, and the offset at which the declarations of entry points end.
func (c Code) entryPoint() (id uint32, end int) {
	const main = 'm' | 'a'<<8 | 'i'<<16 | 'n'<<24
	for at, in := range instructions(c[headerWords:]) {
		if in.op() == opEntryPoint {
			if end = headerWords + at + len(in); in.word(1) == computeModel && in.word(3) == main && in.word(4) == 0 {
				id = in.word(2)
			}
		} else if end > 0 {
			break
		}
	}
	return id, end
}

// An instruction is a word that holds its length and opcode, and then its operands.
type instruction []uint32

func (in instruction) op() uint32 { return in[0] & 0xffff }

// word returns 0, which is no id, past the end.
func (in instruction) word(i int) uint32 {
	if i < len(in) {
		return in[i]
	}
	return 0
}

// instructions yields each of a run of whole instructions, with its offset.
func instructions(words []uint32) iter.Seq2[int, instruction] {
	return func(yield func(int, instruction) bool) {
		for at := 0; at < len(words); {
			n := int(words[at] >> 16)
			if !yield(at, words[at:at+n]) {
				return
			}
			at += n
		}
	}
}

func emit(words []uint32, op uint32, operands ...uint32) []uint32 {
	return append(append(words, uint32(1+len(operands))<<16|op), operands...)
}
