package spirv

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// A Value is a parameter, a constant or the result of a call.
type Value struct{ id, typ uint32 }

// A Linker makes one complete module. Its first error sticks, and comes back from Link.
type Linker struct {
	module    *Module
	bound     uint32 // the next id
	constants []uint32
	uints     map[int]Value
	bodies    map[*function]*Body
	frozen    map[uint32]uint32 // values, by the ids of specialization
	err       error
}

// A Body is the new code of a stub: calls, in order.
type Body struct {
	linker  *Linker
	stub    *function
	code    []uint32
	callees []uint32
	result  *Value
}

// NewLinker starts from m.
func (m *Module) NewLinker() *Linker {
	return &Linker{
		module: m, bound: m.header[boundWord],
		uints: map[int]Value{}, bodies: map[*function]*Body{}, frozen: map[uint32]uint32{},
	}
}

// Freeze makes a plain constant of a 32-bit specialization constant.
func (l *Linker) Freeze(specID, value uint32) { l.frozen[specID] = value }

func (l *Linker) fail(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf("spirv: "+format, args...)
	}
}

func (l *Linker) newID() uint32 {
	l.bound++
	return l.bound - 1
}

// Define gives the function of that name an empty body, and returns it.
func (l *Linker) Define(name string) *Body {
	b := &Body{linker: l, stub: new(function), code: emit(nil, opLabel, l.newID())}
	if stubs := l.module.byName[name]; len(stubs) == 1 {
		b.stub = stubs[0]
		l.bodies[b.stub] = b
	} else {
		l.fail("%d functions are named %s", len(stubs), name)
	}
	return b
}

// Param returns a parameter of the stub.
func (b *Body) Param(i int) Value {
	if i >= len(b.stub.params) {
		b.linker.fail("a stub has no parameter %d", i)
		return Value{}
	}
	return b.stub.params[i]
}

// Uint returns a constant of GLSL's type uint.
func (b *Body) Uint(n int) Value {
	l := b.linker
	v, ok := l.uints[n]
	if !ok {
		v = Value{l.newID(), l.module.uint32}
		l.uints[n], l.constants = v, emit(l.constants, opConstant, v.typ, v.id, uint32(n))
	}
	return v
}

// Call adds a call of the overload of name whose parameters, which must all be const, have the types of args.
func (b *Body) Call(name string, args ...Value) Value {
	for _, f := range b.linker.module.byName[name] {
		if slices.EqualFunc(f.params, args, func(p, a Value) bool { return p.typ == a.typ }) {
			v := Value{b.linker.newID(), f.result}
			operands := []uint32{v.typ, v.id, f.id}
			for _, a := range args {
				operands = append(operands, a.id)
			}
			b.code, b.callees = emit(b.code, opFunctionCall, operands...), append(b.callees, f.id)
			return v
		}
	}
	b.linker.fail("no function %s takes these %d arguments", name, len(args))
	return Value{}
}

// Return sets the stub's result. A stub that has one must call it.
func (b *Body) Return(v Value) {
	if b.result = &v; v.typ != b.stub.result {
		b.linker.fail("a stub returns a value of the wrong type")
	}
}

// Link returns the complete module.
func (l *Linker) Link() ([]byte, error) {
	if l.err != nil {
		return nil, l.err
	}
	m := l.module
	reached := map[*function]bool{}
	l.reach(m.byID[m.entry], reached)

	words := slices.Clone(m.header)
	words[boundWord] = l.bound
	words = append(l.appendGlobals(words, reached), l.constants...)
	for _, f := range m.functions {
		switch b := l.bodies[f]; {
		case !reached[f]:
		case b == nil:
			words = append(words, f.code...)
		default:
			words = b.appendTo(words)
		}
	}
	return binary.Append(nil, binary.LittleEndian, words)
}

// appendGlobals appends what precedes the functions, less the decorations of code that is gone.
func (l *Linker) appendGlobals(words []uint32, reached map[*function]bool) []uint32 {
	frozen := map[uint32]uint32{} // by the constants' own ids
	for _, in := range instructions(l.module.globals) {
		switch in.op() {
		case opDecorate:
			if f := l.module.owner[in[1]]; f != nil && (!reached[f] || l.bodies[f] != nil) {
				continue
			}
			if value, ok := l.frozen[in.word(3)]; ok && in[2] == decorationSpecID {
				frozen[in[1]] = value
				continue
			}
		case opSpecConstant:
			if value, ok := frozen[in[2]]; ok {
				in = emit(nil, opConstant, in[1], in[2], value)
			}
		}
		words = append(words, in...)
	}
	return words
}

func (l *Linker) reach(f *function, reached map[*function]bool) {
	if reached[f] {
		return
	}
	reached[f] = true
	callees := f.callees
	if b := l.bodies[f]; b != nil {
		callees = b.callees
	}
	for _, id := range callees {
		l.reach(l.module.byID[id], reached)
	}
}

func (b *Body) appendTo(words []uint32) []uint32 {
	words = append(append(words, b.stub.code[:b.stub.head]...), b.code...)
	if b.result != nil {
		words = emit(words, opReturnValue, b.result.id)
	} else {
		words = emit(words, opReturn)
	}
	return emit(words, opFunctionEnd)
}
