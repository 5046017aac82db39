// Package spirv completes SPIR-V modules at run time.
//
// A module is compiled ahead of time with a library of functions and a few stubs. Linking gives each stub a body that
// is a list of calls, and drops every function that the entry point then cannot reach. A driver thus sees only the
// code that a job needs, and no shader compiler has to be at hand.
package spirv

import (
	"encoding/binary"
	"errors"
	"iter"
	"strings"
)

// Numbers from the SPIR-V specification.
const (
	headerWords = 5
	boundWord   = 3

	opName              = 5
	opEntryPoint        = 15
	opTypeVoid          = 19
	opTypeInt           = 21
	opTypePipe          = 38 // the last of the core types
	opConstant          = 43
	opFunction          = 54
	opFunctionParameter = 55
	opFunctionEnd       = 56
	opFunctionCall      = 57
	opDecorate          = 71
	opLabel             = 248
	opReturn            = 253
	opReturnValue       = 254
	opTypeMatrixKHR     = 4456
	opMatrixReduce      = 5366
	opMatrixPerElement  = 5369
	opTypeTensorLayout  = 5370
	opTypeTensorView    = 5371
)

// A Module is a parsed module. It is never changed, so goroutines may share it.
type Module struct {
	header    []uint32
	globals   []uint32 // all before the first function, less the names
	functions []*function
	byName    map[string][]*function // overloads
	byID      map[uint32]*function
	owner     map[uint32]*function // of each typed result within a function
	entry     uint32
	uint32    uint32 // the id of that type
}

type function struct {
	id, result uint32 // its own id, and its result's type
	params     []Value
	head       int      // words in code up to the end of the parameters
	code       []uint32 // from OpFunction to OpFunctionEnd
	callees    []uint32
}

// instructions yields the offset and the words of each instruction.
func instructions(code []uint32) iter.Seq2[int, []uint32] {
	return func(yield func(int, []uint32) bool) {
		for at := 0; at < len(code); {
			n := int(code[at] >> 16)
			if !yield(at, code[at:at+n]) {
				return
			}
			at += n
		}
	}
}

func opcode(instruction []uint32) uint32 { return instruction[0] & 0xffff }

func declaresType(op uint32) bool {
	return op >= opTypeVoid && op <= opTypePipe ||
		op == opTypeMatrixKHR || op == opTypeTensorLayout || op == opTypeTensorView
}

// Parse reads a valid module, as glslang writes it without optimizing.
func Parse(data []byte) (*Module, error) {
	words := make([]uint32, len(data)/4)
	if _, err := binary.Decode(data, binary.LittleEndian, words); err != nil || len(words) < headerWords {
		return nil, errors.New("spirv: module is too short")
	}
	m := &Module{
		header: words[:headerWords],
		byName: map[string][]*function{}, byID: map[uint32]*function{}, owner: map[uint32]*function{},
	}
	names, types := map[uint32]string{}, map[uint32]bool{}
	code := words[headerWords:]
	var f *function
	var start int
	for at, in := range instructions(code) {
		op := opcode(in)
		if op == opFunction {
			f, start = &function{id: in[2], result: in[1], head: len(in)}, at
			m.functions, m.byID[f.id] = append(m.functions, f), f
			m.byName[names[f.id]] = append(m.byName[names[f.id]], f)
		}
		switch {
		case op == opName:
			text, _ := binary.Append(nil, binary.LittleEndian, in[2:]) // words always encode
			names[in[1]], _, _ = strings.Cut(string(text), "(")        // glslang appends the parameters' types
			continue
		case op == opEntryPoint:
			m.entry = in[2]
		case declaresType(op):
			types[in[1]] = true
			if op == opTypeInt && in[2] == 32 && in[3] == 0 {
				m.uint32 = in[1]
			}
		case op == opFunctionParameter:
			f.params, f.head = append(f.params, Value{in[2], in[1]}), f.head+len(in)
		case op == opFunctionCall:
			f.callees = append(f.callees, in[3])
		case op == opMatrixPerElement:
			f.callees = append(f.callees, in[4])
		case op == opMatrixReduce:
			f.callees = append(f.callees, in[5])
		case op == opFunctionEnd:
			f.code = code[start : at+len(in)]
		}
		if f == nil {
			m.globals = append(m.globals, in...)
		} else if len(in) > 2 && types[in[1]] { // only an instruction with a typed result starts with a type
			m.owner[in[2]] = f
		}
	}
	return m, nil
}
