package main

import (
	"sync"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// A small call is one whose cost is all in the dispatcher and around it. libtorch.cpp has its counterpart.
type small struct {
	name string
	loop func(s *aten.Scope, x *aten.Tensor, calls int)
}

const smallGroup = "dispatch"

var smallCalls = []small{
	{"empty:typed", func(s *aten.Scope, x *aten.Tensor, calls int) {
		op := nothing()
		for range calls {
			if _, err := s.Context().Invoke(op, []aten.Value{dispatch.Tensor(x)}); err != nil {
				s.Fail(err)
			}
		}
	}},
	{"empty:boxed", func(s *aten.Scope, x *aten.Tensor, calls int) {
		op := nothing()
		for range calls {
			if _, err := op.Call(x); err != nil {
				s.Fail(err)
			}
		}
	}},
	{"empty:name", func(s *aten.Scope, x *aten.Tensor, calls int) {
		name := nothing().Name()
		for range calls {
			if _, err := aten.Call(name, x); err != nil {
				s.Fail(err)
			}
		}
	}},
	{"add:typed", func(s *aten.Scope, x *aten.Tensor, calls int) {
		for range calls {
			s.Add(x, x).Release()
		}
	}},
	{"transpose:typed", func(s *aten.Scope, x *aten.Tensor, calls int) {
		for range calls {
			s.Transpose(x, 0, 1).Release()
		}
	}},
	{"unsqueeze:typed", func(s *aten.Scope, x *aten.Tensor, calls int) {
		for range calls {
			s.Unsqueeze(x, 0).Release()
		}
	}},
}

// nothing returns an operator whose kernel is empty.
var nothing = sync.OnceValue(func() *aten.Operator {
	op, err := dispatch.Define("bench::nothing(Tensor x) -> ()", 0)
	if err != nil {
		panic(err)
	}
	dispatch.Register(dispatch.Registration{
		Op: op, Key: tensor.CPU.Key, Slot: dispatch.Native, Kernel: func(*dispatch.Call) error { return nil },
	})
	return op
})

// run makes the call on 16 floats.
func (c small) run(calls int) error {
	s := aten.NewScope()
	defer s.Close()
	c.loop(s, s.Adopt(aten.FromSlice(make([]float32, 16), 4, 4)), calls)
	return s.Err()
}
