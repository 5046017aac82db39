package agree

import (
	"math"
	"math/rand/v2"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// floats has the spacing of each float dtype at 1, and the tolerance that torch.testing gives it.
var floats = map[tensor.DType]struct {
	epsilon float64
	replay.Tolerance
}{
	tensor.BFloat16: {0x1p-7, replay.Tolerance{Relative: 1.6e-2, Absolute: 1e-5}},
	tensor.Float16:  {0x1p-10, replay.Tolerance{Relative: 1e-3, Absolute: 1e-5}},
	tensor.Float32:  {0x1p-23, replay.Tolerance{Relative: 1.3e-6, Absolute: 1e-5}},
	tensor.Float64:  {0x1p-52, replay.Tolerance{Relative: 1e-7, Absolute: 1e-7}},
}

// tolerance is zero for data movement. Otherwise it is that of the coarsest
// dtype, widened for sums of products and for chains, other than in float64.
func (r *Reference) tolerance() replay.Tolerance {
	w := r.Work
	if w.steps == 0 && !w.Accumulates() && !w.signless {
		return replay.Tolerance{}
	}
	results := r.wanted()
	for _, a := range results {
		w.roundsTo(a.DType)
	}
	t := floats[w.coarsest].Tolerance
	if w.coarsest == tensor.Float64 || !w.isChain() && w.sums == 0 {
		return t
	}
	if w.isChain() {
		t.Relative = max(t.Relative, 2e-5)
	}
	if w.products {
		return t
	}
	if w.isChain() {
		t.Absolute *= min(max(largest(results), 1), 100)
	} else {
		absolute := r.vary(func(tensor.DType) tensor.DType { return tensor.Float64 }, math.Abs, true)
		t.Absolute = max(t.Absolute, 2*floats[tensor.Float32].epsilon*largest(absolute))
	}
	if w.coarsest.IsHalf() {
		t.Absolute = max(t.Absolute, floats[w.coarsest].epsilon*largest(results))
	}
	return t
}

// largest returns the greatest finite magnitude among floats.
func largest(arrays []replay.Storage) float64 {
	most := 0.0
	for _, a := range arrays {
		for i := 0; a.DType.IsFloat() && i < a.Len(); i++ {
			if f := math.Abs(a.DType.Load(a.Data, i).Float()); isFinite(f) {
				most = max(most, f)
			}
		}
	}
	return most
}

// vary makes the call on the CPU with other float dtypes, and with f applied to the float
// elements, and to numbers if scalars is set. It returns the arrays of the outcome, or nil if the call fails.
func (r *Reference) vary(dtypeOf func(aten.DType) aten.DType, f func(float64) float64, scalars bool) []replay.Storage {
	c := r.Case.Map(func(v replay.Value) replay.Value {
		if dtype := v.Plain.DType(); dtype.IsFloat() {
			v.Plain = dispatch.DType(dtypeOf(dtype))
		} else if scalars && v.Plain.Kind() == dispatch.KindFloat {
			v.Plain = dispatch.Float(f(v.Plain.Float()))
		}
		return v
	})
	c.Guard = false
	for k, from := range c.Storages {
		if !from.DType.IsFloat() {
			continue
		}
		to := replay.Storage{DType: dtypeOf(from.DType)}
		to.Data = make([]byte, from.Len()*to.DType.Size())
		for i := range from.Len() {
			to.DType.Store(to.Data, i, tensor.FloatScalar(f(from.DType.Load(from.Data, i).Float())))
		}
		c.Storages[k] = to
	}
	s := aten.NewScope()
	defer s.Close()
	got, err := c.Observe(s, "cpu")
	if err != nil || got.Err != nil {
		return nil
	}
	return arrays(c, r.Case.After, got)
}

const (
	// nearbyRuns is how often a call is repeated with its inputs moved by up to nearbyUlps.
	nearbyRuns = 6
	nearbyUlps = 2
	// An element may differ by spreadFactor times as much as it moves in those runs.
	spreadFactor = 4
)

// excuse sets the elements of got that are out of tolerance only because they are ill-conditioned to
// their wanted values, and counts them. Such an element moves about as far on the CPU itself, either
// when the call is made in float64 or when its inputs change in their last bits.
func (r *Reference) excuse(got []replay.Storage) (excused int) {
	wanted := r.wanted()
	variants := [][]replay.Storage{
		r.vary(func(tensor.DType) tensor.DType { return tensor.Float64 }, func(x float64) float64 { return x }, false),
	}
	rng := rand.New(rand.NewPCG(0, 0))
	step := nearbyUlps * floats[r.Work.coarsest.Wide()].epsilon
	for range nearbyRuns {
		nudge := func(x float64) float64 { return x * (1 + step*(2*rng.Float64()-1)) }
		variants = append(variants, r.vary(tensor.DType.Wide, nudge, false))
	}
	for k, want := range wanted {
		if got[k].DType != want.DType {
			continue
		}
		for i := range want.Len() {
			w, g := want.DType.Load(want.Data, i), want.DType.Load(got[k].Data, i)
			if r.Case.Allows(g, w) {
				continue
			}
			spread := 0.0
			if r.Work.moments && !isFinite(w.Float()) && !isFinite(g.Float()) {
				spread = math.Inf(1)
			}
			for _, v := range variants {
				if sameLengths(v, wanted) {
					spread = max(spread, distance(v[k].DType.Load(v[k].Data, i).To(want.DType), w))
				}
			}
			if spread > 0 && distance(g, w) <= spreadFactor*spread {
				want.DType.Store(got[k].Data, i, w)
				excused++
			}
		}
	}
	return excused
}

// distance is infinite between unequal values unless both are finite floats.
func distance(a, b tensor.Scalar) float64 {
	x, y := a.Float(), b.Float()
	switch {
	case a == b || math.IsNaN(x) && math.IsNaN(y):
		return 0
	case isFinite(x) && isFinite(y) && a.DType() == tensor.Float64:
		return math.Abs(x - y)
	}
	return math.Inf(1)
}
