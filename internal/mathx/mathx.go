// Package mathx has the functions of package math that go wrong at the ends of the float64 range, put right.
package mathx

import "math"

// Exp is [math.Exp], which on amd64 overflows a little early.
func Exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// Log is [math.Log], which on amd64 misreads subnormal numbers.
func Log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p60) - 60*math.Ln2
	}
	return math.Log(x)
}

// Atan2 is [math.Atan2], which loses the sign of y if y/x underflows.
func Atan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }
