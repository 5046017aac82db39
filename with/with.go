// Package with has the options of a Scope's typed methods: one for each argument that has a default.
//
//	y := s.Conv2d(x, weight, with.Bias(bias), with.Stride(2), with.Padding(1, 0))
//
// They are keyword arguments, so aten.Call takes them too.
package with

import "github.com/aten/aten/dispatch"

// ints returns the Value of an argument that is an int for some operators and a list for others.
func ints(v []int) dispatch.Value {
	if len(v) == 1 {
		return dispatch.Int(v[0])
	}
	return dispatch.Ints(v)
}
