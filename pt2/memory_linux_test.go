package pt2_test

import (
	"errors"
	"os"
	"regexp"
	"runtime/debug"
	"sort"
	"strconv"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/tensor"
)

// resident returns a figure of the process's resident memory, in megabytes.
func resident(b *testing.B, field string) float64 {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		b.Fatal(err)
	}
	kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	return kilobytes * 1024 / 1e6
}

// liveSet returns the megabytes of a run's inputs, arena and outputs, as the least budget in which the run succeeds.
func liveSet(b *testing.B, m *pt2.Model, inputs map[string]*aten.Tensor) float64 {
	const unit, most = 100_000, 1 << 13
	bytes := unit * sort.Search(most, func(units int) bool {
		s := aten.NewScope()
		defer s.Close()
		s.Context().SetBudget(tensor.NewBudget(units * unit))
		_, err := m.RunIn(b.Context(), s, inputs)
		if err != nil && !errors.Is(err, aten.ErrOutOfMemory) {
			b.Fatal(err)
		}
		return err == nil
	})
	for _, t := range inputs {
		bytes += t.StorageSize()
	}
	return float64(bytes) / 1e6
}

// BenchmarkPeakMemory reports how far a load and two runs on the CPU raise the resident memory from what it was before,
// beside the weights and the largest live set. A process for each model keeps the earlier ones out of the figures.
func BenchmarkPeakMemory(b *testing.B) {
	for _, f := range folders(b, fullSize(b)) {
		b.Run(f.name(), func(b *testing.B) {
			inputs := f.tensors(b, "input", 0)
			pool, err := aten.Pool("cpu")
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				pool.Trim()
				debug.FreeOSMemory()
				const resetPeak = "5"
				if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
					b.Skip(err)
				}
				before := resident(b, "VmRSS")
				m := f.load(b, pt2.Config{})
				timeRun(b, m, inputs)
				timeRun(b, m, inputs)
				b.ReportMetric(resident(b, "VmHWM")-before, "peak-MB")
				b.ReportMetric(before, "before-MB")
				b.ReportMetric(liveSet(b, m, inputs), "live-MB")
				b.ReportMetric(float64(m.Info().WeightBytes)/1e6, "weights-MB")
				m.Close()
			}
		})
	}
}
