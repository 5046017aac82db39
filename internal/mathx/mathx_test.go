package mathx

import (
	"math"
	"testing"
)

// The wanted values are those of C's library.
func TestEndsOfTheRange(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"exp just short of overflow": {Exp(709.7), 1.6549840276802644e308},
		"log of a subnormal":         {Log(0x1p-1074), -744.4400719213812},
		"atan2 of a vanishing ratio": {Atan2(-0x1p-1000, -0x1p1000), -math.Pi},
	} {
		if !(math.Abs(c.got/c.want-1) < 1e-15) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
