package main

import (
	"context"
	"sync"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
)

// chainName stands in the list of rows for a captured function, which the peer runs call by call.
const chainName = "chain"

// sevenOperators is that function. rows.py has its counterpart.
func sevenOperators(s *aten.Scope, inputs []*aten.Tensor) []*aten.Tensor {
	x, y := inputs[0], inputs[1]
	gate := s.Sigmoid(s.Add(s.Mul(x, y), x))
	return []*aten.Tensor{s.Relu(s.SubScalar(s.MulScalar(s.Mul(gate, y), 3), 0.5))}
}

// chainOperator wraps the captured function, so that it is timed as any row is. It is for one goroutine.
var chainOperator = sync.OnceValues(func() (*aten.Operator, error) {
	captured := map[string]*graph.Function{} // by device
	const schema = "bench::chain(Tensor x, Tensor y) -> Tensor"
	return aten.Define(schema, func(s *aten.Scope, x, y *aten.Tensor) *aten.Tensor {
		device := x.Device().String()
		if captured[device] == nil {
			f, err := graph.Capture(device, sevenOperators)
			if err != nil {
				s.Fail(err)
				return nil
			}
			captured[device] = f
		}
		results, err := captured[device].Run(context.Background(), s, x, y)
		if err != nil {
			s.Fail(err)
			return nil
		}
		return results[0]
	})
})

func operatorOf(name string) (*aten.Operator, error) {
	if name == chainName {
		return chainOperator()
	}
	return aten.Lookup("aten::" + name)
}
