package ops_test

import (
	"math"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

// With equal scores and the identity for values, the result is the weights themselves.
func TestAttentionDropsWeights(t *testing.T) {
	const n, p = 200, 0.25
	s := aten.NewScope()
	defer s.Close()
	same := s.Zeros([]int{n, 1})
	weights, err := aten.ToSlice[float32](s.ScaledDotProductAttention(same, same, s.Eye(n), with.DropoutP(p)))
	if err != nil {
		t.Fatal(s.Err(), err)
	}
	dropped := 0.0
	for _, w := range weights {
		if w == 0 {
			dropped++
		} else if math.Abs(float64(w)*n*(1-p)-1) > 1e-6 {
			t.Fatalf("a weight that was kept is %v, want %v", w, 1/(n*(1-p)))
		}
	}
	if deviation := n * math.Sqrt(p*(1-p)); math.Abs(dropped-p*n*n) > 6*deviation {
		t.Errorf("%v of %d weights were dropped, want about %v", dropped, n*n, p*n*n)
	}
}
