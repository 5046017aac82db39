package spirv

import (
	"encoding/binary"
	"strings"
)

// A Module is ready to be linked. It is never changed, so goroutines may share it.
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

func declaresType(op uint32) bool {
	return op >= opTypeVoid && op <= opTypePipe ||
		op == opTypeMatrixKHR || op == opTypeTensorLayout || op == opTypeTensorView
}

// functionName returns the name in a string of SPIR-V, less the parameters' types, which glslang appends.
func functionName(words []uint32) string {
	text, _ := binary.Append(nil, binary.LittleEndian, words) // words always encode
	name, _, _ := strings.Cut(string(text), "(")
	return name
}

// Parse reads a valid module, as glslang writes it without optimizing.
func Parse(data []byte) (*Module, error) {
	words, err := Decode(data)
	if err != nil {
		return nil, err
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
		op := in.op()
		if op == opFunction {
			f, start = &function{id: in[2], result: in[1], head: len(in)}, at
			m.functions, m.byID[f.id] = append(m.functions, f), f
			m.byName[names[f.id]] = append(m.byName[names[f.id]], f)
		}
		switch {
		case op == opName:
			names[in[1]] = functionName(in[2:])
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
