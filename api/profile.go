package api

import (
	"time"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

// Timing is the time that the device took over one command.
type Timing struct {
	Name     string // the shader's, or "copy"
	Groups   [3]uint32
	Duration time.Duration
}

// profile holds a pool of timestamps for each batch that was submitted since it started.
type profile struct {
	batches []profiledBatch
}

type profiledBatch struct {
	pool    vk.QueryPool // two timestamps for each timing
	timings []Timing
}

// StartProfile times every command from now on, those of sequences included, until [Device.StopProfile]. Meanwhile no
// two commands overlap.
func (d *Device) StartProfile() error {
	if !d.adapter.Features.Has(Timestamps) {
		return errorf(ErrUnsupported, "profiling needs %v", Timestamps)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.queue.submit(d.queue.newest()); err != nil {
		return err
	}
	if d.queue.profile != nil {
		return errorf(ErrInvalid, "a profile is already running")
	}
	d.queue.profile = new(profile)
	return nil
}

// StopProfile waits for the queued work, and returns the timings since [Device.StartProfile], in order.
func (d *Device) StopProfile() ([]Timing, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	q := &d.queue
	p, last := q.profile, q.newest()
	if p == nil {
		return nil, errorf(ErrInvalid, "no profile is running")
	}
	if last > q.sealed() {
		q.seal()
	}
	q.profile = nil
	if err := q.wait(last); err != nil {
		q.later(func() { p.destroy(d) })
		return nil, err
	}
	defer p.destroy(d)

	var timings []Timing
	mask := uint64(1)<<d.adapter.tickBits - 1
	for _, b := range p.batches {
		ticks := make([]uint64, 2*len(b.timings))
		r := d.vk.GetQueryPoolResults(d.handle, b.pool, 0, uint32(len(ticks)), uintptr(8*len(ticks)),
			unsafe.Pointer(&ticks[0]), 8, vk.QueryResult64Bit|vk.QueryResultWaitBit)
		if err := d.check("read timestamps", r); err != nil {
			return nil, err
		}
		for i, t := range b.timings {
			elapsed := (ticks[2*i+1] - ticks[2*i]) & mask
			t.Duration = time.Duration(float64(elapsed) * float64(d.adapter.core.Limits.TimestampPeriod))
			timings = append(timings, t)
		}
	}
	return timings, nil
}

// add returns the timestamps for a batch.
func (p *profile) add(d *Device, commands []command) (vk.QueryPool, error) {
	var b profiledBatch
	info := vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: uint32(2 * len(commands))}.Ref()
	if err := d.check("create timestamps", d.vk.CreateQueryPool(d.handle, info, &b.pool)); err != nil {
		return 0, err
	}
	for i := range commands {
		t := Timing{Name: "copy", Groups: commands[i].groups}
		if pipeline := commands[i].pipeline; pipeline != nil {
			t.Name = pipeline.name
		}
		b.timings = append(b.timings, t)
	}
	p.batches = append(p.batches, b)
	return b.pool, nil
}

// timed writes commands, each between two timestamps.
func (e *encoder) timed(commands []command, pool vk.QueryPool) {
	table := e.device.vk
	table.CmdResetQueryPool(e.buffer, pool, 0, uint32(2*len(commands)))
	for i := range commands {
		e.wait(fullBarrier)
		table.CmdWriteTimestamp(e.buffer, vk.PipelineStageBottomOfPipeBit, pool, uint32(2*i))
		e.run(&commands[i])
		table.CmdWriteTimestamp(e.buffer, vk.PipelineStageBottomOfPipeBit, pool, uint32(2*i+1))
	}
}

// dropLast forgets a batch that could not be submitted.
func (p *profile) dropLast(d *Device) {
	last := len(p.batches) - 1
	d.vk.DestroyQueryPool(d.handle, p.batches[last].pool)
	p.batches = p.batches[:last]
}

// destroy may be called again, and on nil.
func (p *profile) destroy(d *Device) {
	for p != nil && len(p.batches) > 0 {
		p.dropLast(d)
	}
}
