package mode

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
)

// A Profiler measures calls. It waits for the device before and after each, so that queued work is
// charged to the call that queued it. The zero Profiler is ready to use, by any number of scopes at once.
type Profiler struct {
	// NoWait leaves out those waits. Times are then the host's alone.
	NoWait bool

	mu      sync.Mutex
	rows    map[string]Row
	running map[*dispatch.Call]*span
	lanes   []bool // which of the trace's threads have a call running
	epoch   time.Time
	calls   []tracedCall
}

// A Row is the total for one overload.
type Row struct {
	Op    string `json:"op"`
	Calls int    `json:"calls"`
	// Total is the time in the calls.
	Total time.Duration `json:"total_ns"`
	// Self is what remains of Total without the calls that they made.
	Self time.Duration `json:"self_ns"`
	// Bytes is the size of the tensors among the arguments and the results.
	Bytes int `json:"bytes"`
	// Fallbacks counts uses of the CPU fallback, other than by inner calls.
	Fallbacks int `json:"fallbacks"`
}

// A span is a running call, with the totals of its inner calls.
type span struct {
	lane      int
	inner     time.Duration
	fallbacks int
}

// Mode is the mode that measures.
func (p *Profiler) Mode(c *dispatch.Call) error {
	if err := p.wait(c); err != nil {
		return err
	}
	traced := tracedCall{op: c.Op.Name(), device: c.Device.String(), arguments: arguments(c)}
	row := Row{Op: traced.op, Calls: 1, Bytes: size(c.Args), Fallbacks: -c.Context().Fallbacks()}
	p.enter(c)
	start := time.Now()
	err := cmp.Or(c.Proceed(), p.wait(c))
	row.Total = time.Since(start)
	row.Fallbacks += c.Context().Fallbacks()
	if err != nil {
		traced.err = err.Error()
	} else {
		row.Bytes += size(c.Results)
	}
	p.leave(c, row, traced, start)
	return err
}

func (p *Profiler) wait(c *dispatch.Call) error {
	if p.NoWait {
		return nil
	}
	pool, err := backend.Open(c.Device)
	if err != nil {
		return err
	}
	return backend.DeviceOf(pool).Synchronize()
}

func size(values []dispatch.Value) (bytes int) {
	for _, v := range values {
		for t := range v.EachTensor {
			bytes += t.Numel() * t.DType().Size()
		}
	}
	return bytes
}

func (p *Profiler) enter(c *dispatch.Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.rows == nil {
		p.rows, p.running, p.epoch = map[string]Row{}, map[*dispatch.Call]*span{}, time.Now()
	}
	s := new(span)
	if outer := p.running[c.Outer()]; outer != nil {
		s.lane = outer.lane
	} else if s.lane = slices.Index(p.lanes, false); s.lane < 0 {
		s.lane, p.lanes = len(p.lanes), append(p.lanes, true)
	}
	p.running[c], p.lanes[s.lane] = s, true
}

// leave adds a finished call, whose row so far includes its inner calls.
func (p *Profiler) leave(c *dispatch.Call, row Row, traced tracedCall, start time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.running[c]
	delete(p.running, c)
	if outer := p.running[c.Outer()]; outer != nil {
		outer.inner += row.Total
		outer.fallbacks += row.Fallbacks
	} else {
		p.lanes[s.lane] = false
	}
	sum, fallbacks := p.rows[row.Op], row.Fallbacks-s.fallbacks
	p.rows[row.Op] = Row{
		Op: row.Op, Calls: sum.Calls + 1, Total: sum.Total + row.Total, Self: sum.Self + row.Total - s.inner,
		Bytes: sum.Bytes + row.Bytes, Fallbacks: sum.Fallbacks + fallbacks,
	}
	if len(p.calls) < maxTracedCalls {
		traced.start, traced.duration, traced.lane, traced.fallbacks = start.Sub(p.epoch), row.Total, s.lane, fallbacks
		p.calls = append(p.calls, traced)
	}
}

// Rows returns the totals so far, by falling Self time.
func (p *Profiler) Rows() []Row {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.rows), func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Self, a.Self), cmp.Compare(a.Op, b.Op))
	})
}

// WriteTable writes the rows for people to read.
func (p *Profiler) WriteTable(w io.Writer) error {
	rows, all := p.Rows(), time.Duration(0)
	for _, r := range rows {
		all += r.Self
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "OPERATOR\tCALLS\tSELF µs\tSHARE\tTOTAL µs\tBYTES\tFALLBACKS")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f%%\t%.1f\t%d\t%d\n", r.Op, r.Calls, microseconds(r.Self),
			100*float64(r.Self)/float64(max(all, 1)), microseconds(r.Total), r.Bytes, r.Fallbacks)
	}
	return table.Flush()
}
