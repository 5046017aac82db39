package pt2_test

import (
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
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

// BenchmarkPeakMemory reports how far a load and two runs on the CPU raise the resident memory, beside the weights.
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
				b.ReportMetric(float64(m.Info().WeightBytes)/1e6, "weights-MB")
				m.Close()
			}
		})
	}
}
