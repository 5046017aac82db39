package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend/vulkan"
)

// kernelsOf profiles one call of a loop if the flags ask for that, and lists its kernels, the most costly first.
func (f *commonFlags) kernelsOf(loop func(calls int) error) (string, error) {
	if !f.kernels {
		return "", nil
	}
	pool, err := aten.Pool(f.device)
	if err != nil {
		return "", err
	}
	runtime, err := vulkan.Runtime(pool.Device())
	if err != nil {
		return "", err
	}
	if err := runtime.StartProfile(); err != nil {
		return "", err
	}
	failure := loop(1)
	timings, err := runtime.StopProfile()
	return describeKernels(timings), errors.Join(failure, err)
}

// describeKernels adds up the dispatches that have one shader and one grid.
func describeKernels(timings []api.Timing) string {
	type kernel struct {
		name   string
		groups [3]uint32
	}
	var kernels []kernel
	counts, totals := map[kernel]int{}, map[kernel]time.Duration{}
	for _, t := range timings {
		k := kernel{t.Name, t.Groups}
		if counts[k]++; counts[k] == 1 {
			kernels = append(kernels, k)
		}
		totals[k] += t.Duration
	}
	slices.SortStableFunc(kernels, func(a, b kernel) int { return cmp.Compare(totals[b], totals[a]) })
	texts := make([]string, len(kernels))
	for i, k := range kernels {
		texts[i] = fmt.Sprintf("%d× %s%v %s", counts[k], k.name, k.groups, formatDuration(totals[k]))
	}
	return strings.Join(texts, ", ")
}
