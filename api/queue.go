package api

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/aten/aten/api/internal/vk"
)

// A batch is submitted when it reaches a number of commands or a cost. Both start low after the device has been waited
// for, so that it starts early, and double with each batch, so that submissions take little of the host's time.
const (
	firstCommands = 8
	firstCost     = 64 << 20
	maxDoublings  = 5
	maxCommands   = firstCommands << maxDoublings
	maxCost       = firstCost << maxDoublings // a tenth of a second on a weak GPU

	maxInFlight = 16
	spinTime    = 2 * time.Millisecond // for which a wait polls before it sleeps, as waking takes tens of microseconds
)

// batch is one submission, and the Vulkan objects that later ones reuse.
type batch struct {
	pool    vk.CommandPool
	buffer  vk.CommandBuffer
	fence   vk.Fence
	submit  *vk.SubmitInfo
	serial  uint64
	waiters int // on the fence, which must not be reset under them
}

// cleanup is something to do once a batch has completed.
type cleanup struct {
	serial uint64
	run    func()
}

// queue submits commands in batches, numbered from 1. Its methods need the device's lock; those that may wait release
// it meanwhile.
type queue struct {
	device    *Device
	handle    vk.Queue
	pending   commandList
	hostReads bool // whether the host will read what a pending command writes
	doublings int

	submitted, completed uint64
	inFlight, spare      []*batch
	cleanups             []cleanup // by serial
	profile              *profile
}

var oneTime = vk.CommandBufferBeginInfo{Flags: vk.CommandBufferUsageOneTimeSubmitBit}.Ref()

func (q *queue) init(d *Device) {
	q.device = d
	d.vk.GetDeviceQueue(d.handle, d.adapter.family, 0, &q.handle)
}

// Flush submits the queued work, and does not wait for it.
func (d *Device) Flush() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queue.flush()
}

// Synchronize waits for all the work that has been queued.
func (d *Device) Synchronize() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.queue.drain(); err != nil {
		return err
	}
	return d.instance.validator.take()
}

// newest returns the serial of the batch that holds, or will hold, the last command queued.
func (q *queue) newest() uint64 { return q.submitted + uint64(min(len(q.pending.commands), 1)) }

// later runs f once all that is now queued has completed.
func (q *queue) later(f func()) {
	if serial := q.newest(); serial > q.completed {
		q.cleanups = append(q.cleanups, cleanup{serial, f})
	} else {
		f()
	}
}

func (q *queue) full() bool {
	return len(q.pending.commands) >= firstCommands<<q.doublings || q.pending.cost >= firstCost<<q.doublings
}

// makeRoom comes before a command is added. It does something only after added has failed to submit a batch.
func (q *queue) makeRoom() error {
	if q.full() {
		return q.flush()
	}
	return q.device.usable()
}

// added comes after a command is added. If it cannot submit, the commands stay queued, and have not failed.
func (q *queue) added() error {
	if q.full() && q.flush() != nil {
		return q.device.usable()
	}
	return nil
}

func (q *queue) drain() error { return q.wait(q.newest()) }

// wait returns once a batch has completed, submitting it if need be.
func (q *queue) wait(serial uint64) error {
	err := q.device.usable()
	if err == nil && serial > q.submitted {
		err = q.flush()
	}
	if err == nil && serial > q.completed {
		err = q.waitFor(q.inFlight[serial-q.completed-1])
	}
	if q.completed == q.submitted {
		q.doublings = 0
	}
	return err
}

func (q *queue) waitFor(b *batch) error {
	d := q.device
	var r vk.Result
	b.waiters++
	err := d.unlocked(func() {
		r = vk.NotReady
		for start := time.Now(); d.adapter.Kind != Software && r == vk.NotReady && time.Since(start) < spinTime; {
			r = d.vk.GetFenceStatus(d.handle, b.fence)
		}
		if r == vk.NotReady {
			r = d.vk.WaitForFences(d.handle, 1, &b.fence, vk.True, math.MaxUint64)
		}
	})
	b.waiters--
	if err == nil {
		err = d.check("wait for the device", r)
	}
	if err == nil {
		q.retire(b.serial)
	}
	return err
}

// retire notes that a batch has completed, and with it all before it.
func (q *queue) retire(serial uint64) {
	if serial <= q.completed {
		return
	}
	n := int(serial - q.completed)
	q.spare = append(q.spare, q.inFlight[:n]...)
	q.inFlight, q.completed = slices.Delete(q.inFlight, 0, n), serial
	n = 0
	for ; n < len(q.cleanups) && q.cleanups[n].serial <= serial; n++ {
		q.cleanups[n].run()
	}
	q.cleanups = slices.Delete(q.cleanups, 0, n)
	q.device.memory.shrink(q.device.memory.maxIdle)
}

// flush submits the pending commands. If it fails they stay pending.
func (q *queue) flush() error {
	d := q.device
	if err := d.usable(); err != nil {
		return err
	}
	for len(q.inFlight) >= maxInFlight {
		if err := q.waitFor(q.inFlight[0]); err != nil {
			return err
		}
	}
	if len(q.pending.commands) == 0 {
		return nil
	}
	b, err := q.idleBatch()
	if err != nil {
		return err
	}
	params, err := q.pending.placeParams(d)
	if err == nil {
		err = q.submit(b)
	}
	if err != nil {
		if params != nil {
			d.memory.give(params)
		}
		q.spare = append(q.spare, b)
		return err
	}
	if params != nil {
		q.later(func() { d.memory.give(params) })
	}
	q.submitted++
	b.serial, q.inFlight = q.submitted, append(q.inFlight, b)
	q.pending.restart()
	q.hostReads, q.doublings = false, min(q.doublings+1, maxDoublings)
	return nil
}

// idleBatch returns a batch that is not in use.
func (q *queue) idleBatch() (*batch, error) {
	d := q.device
	if len(q.inFlight) > 0 {
		oldest := q.inFlight[0]
		if r := d.vk.GetFenceStatus(d.handle, oldest.fence); r == vk.Success {
			q.retire(oldest.serial)
		} else if r != vk.NotReady {
			return nil, d.check("poll the device", r)
		}
	}
	for i, b := range slices.Backward(q.spare) {
		if b.waiters == 0 {
			q.spare = slices.Delete(q.spare, i, i+1)
			return b, nil
		}
	}
	b := new(batch)
	var err error
	if b.pool, err = d.newCommandPool(); err != nil {
		return nil, err
	}
	if b.buffer, err = d.newCommandBuffer(b.pool, vk.CommandBufferLevelPrimary); err == nil {
		err = d.check("create a fence", d.vk.CreateFence(d.handle, vk.FenceCreateInfo{}.Ref(), &b.fence))
	}
	if err != nil {
		d.vk.DestroyCommandPool(d.handle, b.pool)
		return nil, err
	}
	b.submit = vk.SubmitInfo{CommandBufferCount: 1, PCommandBuffers: &b.buffer}.Ref()
	return b, nil
}

func (q *queue) submit(b *batch) error {
	d := q.device
	err := errors.Join(
		d.check("reset a fence", d.vk.ResetFences(d.handle, 1, &b.fence)),
		d.check("reset commands", d.vk.ResetCommandPool(d.handle, b.pool, 0)))
	if err != nil {
		return err
	}
	if err := d.check("record commands", d.vk.BeginCommandBuffer(b.buffer, oneTime)); err != nil {
		return err
	}
	e := encoder{device: d, buffer: b.buffer}
	if q.profile == nil {
		e.all(q.pending.commands)
	} else if err := q.profile.encode(&e, q.pending.commands); err != nil {
		return err
	}
	if q.hostReads {
		e.barrier(allStages, vk.PipelineStageHostBit, beforeHost)
	}
	if err = d.check("record commands", d.vk.EndCommandBuffer(b.buffer)); err == nil {
		err = d.check("submit commands", d.vk.QueueSubmit(q.handle, 1, b.submit, b.fence))
	}
	if err != nil && q.profile != nil {
		q.profile.dropLast(d)
	}
	return err
}

// destroy runs once the device is idle. It leaves cleanups undone: the device destroys what they would.
func (q *queue) destroy() {
	d := q.device
	for _, b := range slices.Concat(q.inFlight, q.spare) {
		d.vk.DestroyFence(d.handle, b.fence)
		d.vk.DestroyCommandPool(d.handle, b.pool)
	}
	if q.profile != nil {
		q.profile.destroy(d)
	}
	*q = queue{device: d}
}
