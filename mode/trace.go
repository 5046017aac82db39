package mode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"
)

// maxTracedCalls is how many calls a trace holds. Later ones count only in the table.
const maxTracedCalls = 1 << 18

// A tracedCall is a finished call. Those of one lane follow or contain each other, and never partly overlap.
type tracedCall struct {
	op, device, arguments, err string
	start, duration            time.Duration
	lane, fallbacks            int
}

// An event is an item of Chrome's Trace Event Format.
type event struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitzero"`
	Phase    string    `json:"ph"` // X for a call, and M for the name of a process or a thread
	Start    float64   `json:"ts,omitzero"`
	Duration float64   `json:"dur,omitzero"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Args     eventArgs `json:"args"`
}

type eventArgs struct {
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments,omitzero"`
	Fallbacks int    `json:"fallbacks,omitzero"`
	Error     string `json:"error,omitzero"`
}

// WriteTrace writes the first 262,144 calls in Chrome's JSON trace format, which Perfetto opens.
// Calls that ran at the same time are on different threads of it.
func (p *Profiler) WriteTrace(w io.Writer) error {
	p.mu.Lock()
	calls, lanes := slices.Clone(p.calls), len(p.lanes)
	p.mu.Unlock()
	// A call is kept when it ends, and a trace has it ahead of those inside it, even if they took as long.
	slices.Reverse(calls)
	slices.SortStableFunc(calls, func(a, b tracedCall) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.duration, a.duration))
	})

	const process = 1
	events := []event{{Name: "process_name", Phase: "M", Process: process, Args: eventArgs{Name: "aten"}}}
	for lane := range lanes {
		name := eventArgs{Name: fmt.Sprint("caller ", lane+1)}
		events = append(events, event{Name: "thread_name", Phase: "M", Process: process, Thread: lane + 1, Args: name})
	}
	for _, c := range calls {
		events = append(events, event{
			Name: c.op, Category: c.device, Phase: "X", Process: process, Thread: c.lane + 1,
			Start: microseconds(c.start), Duration: microseconds(c.duration),
			Args: eventArgs{Arguments: c.arguments, Fallbacks: c.fallbacks, Error: c.err},
		})
	}
	return json.NewEncoder(w).Encode(map[string][]event{"traceEvents": events})
}

// microseconds returns d and a quarter of a nanosecond. Perfetto multiplies by 1000 and truncates, which would
// otherwise lose a nanosecond here and there, and it drops a call that then seems to outlast its caller.
func microseconds(d time.Duration) float64 { return (float64(d) + 0.25) / float64(time.Microsecond) }
