package aten_test

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/with"
)

const draws = 1 << 15

// checkDistribution is a Kolmogorov-Smirnov test, which a right sampler fails for one seed in 100,000.
func checkDistribution(r rig, name string, x *aten.Tensor, cdf func(float64) float64) {
	r.t.Helper()
	values := elements[float64](r, x)
	slices.Sort(values)
	worst := 0.0
	for i, v := range values {
		worst = max(worst, math.Abs(cdf(v)-(float64(i)+0.5)/draws))
	}
	if limit := 2.5 / math.Sqrt(draws); !(worst < limit) {
		r.t.Errorf("%s is %.4f from its distribution, and the limit is %.4f", name, worst, limit)
	}
}

func TestContinuousDistributions(t *testing.T) {
	r := newRig(t, "cpu")
	aten.Seed(1)
	normal := func(v float64) float64 { return math.Erfc(-v/math.Sqrt2) / 2 }
	for _, dtype := range []aten.DType{aten.Float16, aten.Float32, aten.Float64} {
		x := r.Rand([]int{draws}, with.DType(dtype))
		checkDistribution(r, "rand", x, func(v float64) float64 { return v })
		checkDistribution(r, "randn", r.RandnLike(x), normal)
		checkDistribution(r, "normal_", r.NormalInPlace(x, with.Mean(3), with.Std(2)),
			func(v float64) float64 { return normal((v - 3) / 2) })
		checkDistribution(r, "uniform_", r.UniformInPlace(x, with.From(-2), with.To(6)),
			func(v float64) float64 { return (v + 2) / 8 })
		checkDistribution(r, "exponential_", r.ExponentialInPlace(x, with.Lambd(2)),
			func(v float64) float64 { return 1 - math.Exp(-2*v) })
	}
	// The two halves of a tensor come from the same counters, and a sum of independent normals is normal.
	halves := r.Narrow(r.Randn([]int{2*draws + 1}), 0, 0, 2*draws)
	checkDistribution(r, "sums of halves", r.SumDim(r.View(halves, []int{2, draws}), []int{0}),
		func(v float64) float64 { return normal(v / math.Sqrt2) })
	coarse := r.UniformInPlace(r.Empty([]int{draws}, with.DType(aten.BFloat16)), with.From(1), with.To(2))
	if top := r.Item(r.Max(coarse)); top.Float() >= 2 {
		t.Errorf("uniform_ reached its open end, %v", top)
	}
}

func TestDiscreteDistributions(t *testing.T) {
	r := newRig(t, "cpu")
	aten.Seed(2)
	checkShare := func(name string, hits *aten.Tensor, p float64) {
		t.Helper()
		if got := r.Item(r.Sum(hits)).Float() / draws; math.Abs(got-p) > 4.5*math.Sqrt(p*(1-p)/draws) {
			t.Errorf("%s: got a share of %.4f, want %.4f", name, got, p)
		}
	}
	dice := r.RandintLow(-2, 4, []int{draws})
	for face := -2; face < 4; face++ {
		checkShare("randint", r.EqScalar(dice, face), 1.0/6)
	}
	for _, span := range []int{1<<24 + 1, 3e12, math.MaxInt} {
		wide := r.RandintLow(-5, span-5, []int{draws})
		checkDistribution(r, "a wide randint", r.DivScalar(wide, span), func(v float64) float64 { return v })
		checkShare("odd numbers of a wide randint", r.BitwiseAndScalar(wide, 1), 0.5)
	}
	ones := r.Ones([]int{draws})
	checkShare("dropout", r.EqScalar(r.Dropout(ones, 0.2, true), 1.25), 0.8)
	checkShare("bernoulli_", r.BernoulliInPlace(ones, with.P(0.3)), 0.3)
	order := r.Randperm(draws)
	checkShare("rises in randperm", r.GtScalar(r.Diff(order), 0), 0.5)
	got := elements[int](r, order)
	if !slices.Equal(slices.Sorted(slices.Values(got)), elements[int](r, r.Arange(draws))) {
		t.Error("randperm is not a permutation")
	}
}

func TestOneStreamOnEveryDevice(t *testing.T) {
	stream := func(device string, seed uint64) []float32 {
		r := newRig(t, device)
		aten.Seed(seed)
		on := with.Device(device)
		transposed := r.UniformInPlace(r.T(r.Empty([]int{7, 9}, on)))
		parts := []*aten.Tensor{r.Flatten(transposed), r.Rand([]int{99}, on), r.Randperm(99, on)}
		return elements[float32](r, r.Cat(parts))
	}
	cpu := stream("cpu", 3)
	if slices.Equal(cpu[:9], cpu[63:72]) || slices.Equal(cpu, stream("cpu", 3+1<<32)) ||
		!slices.Equal(cpu, stream("cpu", 3)) {
		t.Error("draws must differ from call to call and from seed to seed, and repeat after Seed")
	}
	aten.Seed(3)
	if r := newRig(t, "cpu"); !slices.Equal(cpu[:63], elements[float32](r, r.Rand([]int{9, 7}))) {
		t.Error("the stream depends on the layout")
	}
	if !slices.Equal(cpu, stream("vulkan", 3)) {
		t.Error("the streams of cpu and vulkan differ")
	}
}
