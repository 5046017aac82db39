package parity

import (
	"slices"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
)

// A Timing is the median time of one call, waiting for the device each time.
type Timing struct {
	Call   string        `json:"call"`
	Device time.Duration `json:"device_ns"`
	CPU    time.Duration `json:"cpu_ns"`
}

// timingRuns is how many calls a median is taken of, after one that warms up.
const timingRuns = 9

// time returns the timing of a large call, or nil if there is none that can be repeated.
func (k *checker) time() *Timing {
	for _, ref := range k.drawRound(0, round{scale: large}) {
		if ref.Err == nil {
			t := &Timing{Call: ref.Case.String(), Device: k.median(ref.Case, k.device), CPU: k.median(ref.Case, "cpu")}
			if t.Device > 0 && t.CPU > 0 {
				return t
			}
		}
	}
	return nil
}

// median returns 0 if a call fails, as one that changes its own arguments may do the second time.
func (k *checker) median(c *replay.Case, device string) time.Duration {
	call, err := c.Load(device)
	if err != nil {
		return 0
	}
	defer call.Release()
	s := aten.NewScope()
	times := make([]time.Duration, 1+timingRuns)
	for i := range times {
		k.begin(c, device)
		start := time.Now()
		_, err := call.Do(s)
		if err == nil {
			err = aten.Synchronize(device)
		}
		times[i] = max(time.Since(start), 1)
		if s.Close(); err != nil {
			return 0
		}
	}
	return slices.Sorted(slices.Values(times[1:]))[timingRuns/2]
}
