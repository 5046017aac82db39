package pt2_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/with"
)

// The benchmarks here need ATEN_MODELS to name a folder of full-size models. ATEN_DEVICE chooses another device.

// timeRun returns how long it takes to get and release the outputs.
func timeRun(b *testing.B, m *pt2.Model, inputs map[string]*aten.Tensor) time.Duration {
	start := time.Now()
	outputs, err := m.Run(b.Context(), inputs)
	if err == nil {
		err = aten.Synchronize(testDevice())
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, t := range outputs {
		t.Release()
	}
	return time.Since(start)
}

// BenchmarkWarmRun also reports the blocks that a run takes from the device, which should be none.
func BenchmarkWarmRun(b *testing.B) {
	for _, f := range folders(b, fullSize(b)) {
		b.Run(f.name(), func(b *testing.B) {
			m, inputs := f.load(b, pt2.Config{Device: testDevice()}), f.tensors(b, "input", 0)
			pool, err := aten.Pool(testDevice())
			if err != nil {
				b.Fatal(err)
			}
			timeRun(b, m, inputs)
			timeRun(b, m, inputs)
			before := pool.Stats().Allocs
			b.ReportAllocs()
			for b.Loop() {
				timeRun(b, m, inputs)
			}
			b.ReportMetric(float64(pool.Stats().Allocs-before)/float64(b.N), "blocks/op")
		})
	}
}

// BenchmarkFirstResult times a load and a first run.
func BenchmarkFirstResult(b *testing.B) {
	for _, f := range folders(b, fullSize(b)) {
		b.Run(f.name(), func(b *testing.B) {
			inputs := f.tensors(b, "input", 0)
			for b.Loop() {
				m := f.load(b, pt2.Config{Device: testDevice()})
				timeRun(b, m, inputs)
				b.StopTimer()
				m.Close()
				b.StartTimer()
			}
		})
	}
}

// BenchmarkNewShape runs BERT on batches and lengths that it has not seen, and at once twice more on the same.
// Its ratio is that of the first time to the second, and its noise that of the second to the third.
func BenchmarkNewShape(b *testing.B) {
	const batches, lengths, shortest = 8, 120, 8
	m := folder(filepath.Join(fullSize(b), "bert_dynamic")).load(b, pt2.Config{Device: testDevice()})
	s := aten.NewScope()
	defer s.Close()
	inputsFor := func(batch, length int) map[string]*aten.Tensor {
		s.Close()
		inputs := map[string]*aten.Tensor{}
		for _, spec := range m.Info().Inputs {
			inputs[spec.Name] = s.Ones([]int{batch, length}, with.DType(spec.DType), with.Device(testDevice()))
		}
		return inputs
	}
	timeRun(b, m, inputsFor(batches, shortest+lengths))
	shapes := rand.New(rand.NewPCG(1, 2)).Perm(batches * lengths)
	var fresh, repeated, ratios, noise []float64
	for b.Loop() {
		shape := shapes[len(fresh)%len(shapes)]
		inputs := inputsFor(1+shape%batches, shortest+shape/batches)
		var ms [3]float64
		for i := range ms {
			ms[i] = timeRun(b, m, inputs).Seconds() * 1e3
		}
		fresh, repeated = append(fresh, ms[0]), append(repeated, ms[1])
		ratios, noise = append(ratios, ms[0]/ms[1]), append(noise, ms[1]/ms[2])
	}
	for unit, samples := range map[string][]float64{
		"new-ms": fresh, "repeated-ms": repeated, "ratio": ratios, "noise": noise,
	} {
		slices.Sort(samples)
		b.ReportMetric(samples[len(samples)/2], "p50-"+unit)
		b.ReportMetric(samples[len(samples)*99/100], "p99-"+unit)
	}
}
