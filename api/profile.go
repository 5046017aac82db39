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
	if err := d.queue.flush(); err != nil {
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
	for again := true; again; again = q.completed < q.submitted { // others may submit while we wait
		if err := q.drain(); err != nil {
			return nil, err
		}
	}
	p := q.profile
	if p == nil {
		return nil, errorf(ErrInvalid, "no profile is running")
	}
	q.profile = nil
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

// encode writes a batch's commands, each between two timestamps.
func (p *profile) encode(e *encoder, commands []command) error {
	d := e.device
	var b profiledBatch
	info := vk.QueryPoolCreateInfo{QueryType: vk.QueryTypeTimestamp, QueryCount: uint32(2 * len(commands))}.Ref()
	if err := d.check("create timestamps", d.vk.CreateQueryPool(d.handle, info, &b.pool)); err != nil {
		return err
	}
	d.vk.CmdResetQueryPool(e.buffer, b.pool, 0, info.QueryCount)
	for i := range commands {
		c := &commands[i]
		e.wait(fullBarrier)
		d.vk.CmdWriteTimestamp(e.buffer, vk.PipelineStageBottomOfPipeBit, b.pool, uint32(2*i))
		e.run(c)
		d.vk.CmdWriteTimestamp(e.buffer, vk.PipelineStageBottomOfPipeBit, b.pool, uint32(2*i+1))
		t := Timing{Name: "copy", Groups: c.groups}
		if c.pipeline != nil {
			t.Name = c.pipeline.name
		}
		b.timings = append(b.timings, t)
	}
	p.batches = append(p.batches, b)
	return nil
}

// dropLast forgets a batch that could not be submitted.
func (p *profile) dropLast(d *Device) {
	last := len(p.batches) - 1
	d.vk.DestroyQueryPool(d.handle, p.batches[last].pool)
	p.batches = p.batches[:last]
}

func (p *profile) destroy(d *Device) {
	for len(p.batches) > 0 {
		p.dropLast(d)
	}
}
