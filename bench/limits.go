package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/peak"
	"github.com/aten/aten/bench/internal/peer"
	"github.com/aten/aten/bench/internal/rows"
)

// A limitKey names a limit of the hardware: bytes a second for a size class, or multiply-adds a second for a dtype.
type limitKey struct {
	class rows.Class
	dtype aten.DType
}

func (k limitKey) describe(rate float64) string {
	if k.class != "" {
		return fmt.Sprintf("%s copy %.1f GB/s", k.class, rate/1e9)
	}
	return fmt.Sprintf("%v %.0f GFLOP/s", k.dtype, 2*rate/1e9)
}

// share returns how much of its limit a row reached. A limit is measured when it is first needed.
func (r *operatorRun) share(o *outcome) (float64, error) {
	key, work := limitKey{class: o.Class}, o.traffic
	if o.MultiplyAdds > 0 {
		key, work = limitKey{dtype: o.DType}, o.MultiplyAdds
		if !r.onGPU() && o.DType != aten.Float64 || !o.DType.IsFloat() {
			key.dtype = aten.Float32
		}
	}
	if r.limits[key] == 0 {
		rate, err := r.measureLimit(key)
		if err != nil {
			return 0, fmt.Errorf("measuring the limit: %w", err)
		}
		r.limits[key] = rate
	}
	return float64(work) / float64(o.ours) / r.limits[key], nil
}

// measureLimit returns the rate of the faster side's plain copy. For multiply-adds it returns that of a loop
// that does nothing else, or, where there is no such loop, that of the faster side's large matrix product.
func (r *operatorRun) measureLimit(key limitKey) (float64, error) {
	line := "copy_ (o[R,C], x[R,C]) | only=" + string(key.class)
	if key.class == "" {
		if r.device == "cpu" {
			if rate := peak.MultiplyAdds(); rate > 0 {
				return rate * float64(aten.Float32.Size()) / float64(key.dtype.Size()), nil
			}
		}
		line = "mm (x[M,P], w[P,N]) = M*N*P | only=large only=" + key.dtype.String()
	}
	return r.fasterRate(line)
}

// readRate returns how many bytes a second the faster side reads when it sums that much memory.
func readRate(flags *commonFlags, pytorch *peer.Peer, bytes int) (float64, error) {
	run := operatorRun{commonFlags: flags, peer: pytorch}
	return run.fasterRate(fmt.Sprintf("sum.dim_IntList (p[%d,4096], [1]) | only=large", bytes/4/4096+1))
}

// fasterRate returns the faster side's multiply-adds a second on a line's first row, or else its bytes a second.
func (r *operatorRun) fasterRate(line string) (float64, error) {
	parsed, err := rows.Parse(line, rows.Options{GPU: r.onGPU()})
	if err != nil {
		return 0, err
	}
	o := outcome{Row: &parsed[0]}
	if err := r.checkAndTime(&o); err != nil {
		return 0, err
	}
	return float64(cmp.Or(o.MultiplyAdds, o.traffic)) / float64(min(o.ours, cmp.Or(o.theirs, o.ours))), nil
}

func describeLimits(limits map[limitKey]float64) []string {
	var texts []string
	for key, rate := range limits {
		texts = append(texts, key.describe(rate))
	}
	slices.Sort(texts)
	return texts
}
