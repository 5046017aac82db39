package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/peak"
	"github.com/aten/aten/bench/internal/peer"
	"github.com/aten/aten/bench/internal/rows"
)

// limits are the rates that the hardware allows. Each is measured when a row first needs it.
type limits struct {
	// copies are bytes a second, by the bytes read and written, since those decide which cache a row works in.
	copies       map[int]float64
	multiplyAdds map[aten.DType]float64
}

// describe gives the limits that were measured.
func (l *limits) describe() []string {
	var texts []string
	for _, dtype := range slices.Sorted(maps.Keys(l.multiplyAdds)) {
		texts = append(texts, fmt.Sprintf("%v %.0f GFLOP/s", dtype, 2*l.multiplyAdds[dtype]/1e9))
	}
	for _, bytes := range slices.Sorted(maps.Keys(l.copies)) {
		texts = append(texts, fmt.Sprintf("copy of %g MiB %.0f GB/s", float64(bytes)/(1<<20), l.copies[bytes]/1e9))
	}
	return texts
}

// share returns how much of its limit a row reached.
func (r *operatorRun) share(o *outcome) (float64, error) {
	limit, err := r.limit(o)
	if err != nil {
		return 0, fmt.Errorf("measuring the limit: %w", err)
	}
	return float64(cmp.Or(o.MultiplyAdds, o.traffic)) / float64(o.ours) / limit, nil
}

func (r *operatorRun) limit(o *outcome) (_ float64, err error) {
	if o.MultiplyAdds > 0 {
		dtype := o.DType
		if !dtype.IsFloat() || !r.onGPU() && dtype.IsHalf() {
			dtype = aten.Float32
		}
		if r.limits.multiplyAdds[dtype] == 0 {
			r.limits.multiplyAdds[dtype], err = r.peakRate(dtype)
		}
		return r.limits.multiplyAdds[dtype], err
	}
	// Sizes go up by turns of 3/2 and 4/3, so that one, two or three operands of a power of two have their own.
	bytes := 1 << 18
	for bytes*5/4 < o.traffic {
		bytes += bytes / (1 + bits.OnesCount(uint(bytes)))
	}
	if r.limits.copies[bytes] == 0 {
		r.limits.copies[bytes], err = r.fasterRate(fmt.Sprintf("copy_ (o[%d], x[%[1]d]) | only=cache", bytes/8))
	}
	return r.limits.copies[bytes], err
}

// peakRate returns the multiply-adds a second of a loop that does nothing else or,
// where there is no such loop, those of the faster side's large matrix product.
func (r *operatorRun) peakRate(dtype aten.DType) (float64, error) {
	if r.device == "cpu" {
		if rate := peak.MultiplyAdds(); rate > 0 {
			return rate * float64(aten.Float32.Size()) / float64(dtype.Size()), nil
		}
	}
	return r.fasterRate("mm (x[M,P], w[P,N]) = M*N*P | only=large only=" + dtype.String())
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
