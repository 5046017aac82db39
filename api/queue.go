package api

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/aten/aten/api/internal/vk"
)

// A batch is sealed when it reaches a number of commands or a cost. Both start low after the device has been waited
// for, so that it starts early, and grow with each batch, since the device pauses between submissions.
const (
	firstCommands = 8
	firstCost     = 64 << 20
	maxGrowth     = 5 // batches, each with twice the commands and four times the cost
	longGrowth    = 3 // after which a batch of small jobs is worth another goroutine

	maxBatches = 8                    // sealed and not yet completed
	spinTime   = 2 * time.Millisecond // for which a wait polls, as waking takes tens of microseconds
)

// cleanup is something to do once a batch has completed.
type cleanup struct {
	serial uint64
	run    func()
}

// queue gathers commands into batches, numbered from 1, and submits those in order. Its methods need the device's
// lock; those that may wait or submit release it meanwhile.
type queue struct {
	device  *Device
	handle  vk.Queue
	pending commandList
	growth  int

	// The batches after the last completed one. Those up to submitted are with the driver.
	batches              []*batch
	submitted, completed uint64
	spare                []*batch
	pumping              bool      // whether a goroutine is submitting; only that one may use handle
	pumped               sync.Cond // tells of its progress

	cleanups []cleanup // by serial
	profile  *profile
}

func (q *queue) init(d *Device) {
	q.device, q.pumped.L = d, &d.mu
}

// MaxCost returns the cost at which a submission ends: a tenth of a second or so on a weak GPU of the device's kind.
func (d *Device) MaxCost() int64 {
	if d.adapter.Kind == Discrete {
		return 8 << 30
	}
	return 2 << 30
}

// Flush submits the queued work, and does not wait for it.
func (d *Device) Flush() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queue.submit(d.queue.newest())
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

// holdQueue calls use as the one goroutine that may touch the VkQueue, which Vulkan leaves to its caller to guard.
// The device stays open meanwhile, though it may be lost.
func (d *Device) holdQueue(use func() error) error {
	d.mu.Lock()
	q := &d.queue
	for q.pumping {
		q.pumped.Wait()
	}
	if d.closed {
		defer d.mu.Unlock()
		return d.usable()
	}
	q.pumping = true
	d.users.Add(1)
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		q.pumping = false
		q.pumped.Broadcast()
		d.users.Done()
	}()
	return use()
}

// sealed returns the serial of the last batch that is closed to new commands.
func (q *queue) sealed() uint64 { return q.completed + uint64(len(q.batches)) }

// newest returns the serial of the batch that holds, or will hold, the last command queued.
func (q *queue) newest() uint64 { return q.sealed() + uint64(min(len(q.pending.commands), 1)) }

func (q *queue) batch(serial uint64) *batch { return q.batches[serial-q.completed-1] }

// later runs f once all that is now queued has completed.
func (q *queue) later(f func()) {
	if serial := q.newest(); serial > q.completed {
		q.cleanups = append(q.cleanups, cleanup{serial, f})
	} else {
		f()
	}
}

// makeRoom comes before a command is added. It keeps the host from running too far ahead.
func (q *queue) makeRoom() error {
	for len(q.batches) >= maxBatches {
		if err := q.wait(q.completed + 1); err != nil {
			return err
		}
	}
	return q.device.usable()
}

// added comes after a command is added. If a batch then cannot be submitted, its commands have not failed: the next
// wait tries again.
func (q *queue) added() error {
	many := len(q.pending.commands) >= firstCommands<<q.growth
	if !many && q.pending.cost < min(firstCost<<(2*q.growth), q.device.MaxCost()) {
		return nil
	}
	q.seal()
	switch {
	case q.pumping:
	case many && q.growth > longGrowth:
		// Encoding small jobs takes as long as planning them did, so another goroutine does it meanwhile.
		q.pumping = true
		go func() {
			q.device.mu.Lock()
			defer q.device.mu.Unlock()
			_ = q.pump() // the next wait tries again, and reports
		}()
	case q.pump() != nil:
		return q.device.usable()
	}
	return nil
}

// seal moves the pending commands to a batch.
func (q *queue) seal() {
	var b *batch
	if i := slices.IndexFunc(q.spare, func(b *batch) bool { return b.waiters == 0 }); i >= 0 {
		b = q.spare[i]
		q.spare = slices.Delete(q.spare, i, i+1)
	} else {
		b = new(batch)
	}
	b.work, q.pending.work = q.pending.work, b.work
	q.pending.reset()
	b.profile = q.profile
	q.batches, q.growth = append(q.batches, b), min(q.growth+1, maxGrowth)
}

// pump submits all sealed batches, up to the first that fails. No other goroutine is pumping.
func (q *queue) pump() error {
	q.pumping = true
	err := q.device.usable()
	for err == nil && q.submitted < q.sealed() {
		if err = q.batch(q.submitted + 1).submit(q.device); err == nil {
			q.submitted++
			q.pumped.Broadcast()
			err = q.poll()
		}
	}
	q.pumping = false
	q.pumped.Broadcast()
	return err
}

// poll retires the oldest batch if it has completed, so that its resources serve again.
func (q *queue) poll() error {
	if q.submitted-q.completed < 2 {
		return nil
	}
	d := q.device
	r := d.vk.GetFenceStatus(d.handle, q.batches[0].fence)
	if r == vk.Success {
		q.retire(q.completed + 1)
	} else if r != vk.NotReady {
		return d.check("poll the device", r)
	}
	return nil
}

// submit returns once a batch is with the driver.
func (q *queue) submit(serial uint64) error {
	err := q.device.usable()
	if err == nil && serial > q.sealed() {
		q.seal()
	}
	for err == nil && q.submitted < serial {
		if q.pumping {
			q.pumped.Wait()
			err = q.device.usable()
		} else {
			err = q.pump()
		}
	}
	return err
}

func (q *queue) drain() error { return q.wait(q.newest()) }

// wait returns once a batch has completed.
func (q *queue) wait(serial uint64) error {
	if err := q.submit(serial); err != nil {
		return err
	}
	if serial > q.completed {
		if err := q.waitForFence(q.batch(serial)); err != nil {
			return err
		}
		q.retire(serial)
	}
	if len(q.batches) == 0 {
		q.growth = 0
	}
	return nil
}

func (q *queue) waitForFence(b *batch) error {
	d, r := q.device, vk.NotReady
	b.waiters++
	err := d.unlocked(func() {
		for start := time.Now(); d.adapter.Kind != Software && r == vk.NotReady && time.Since(start) < spinTime; {
			r = d.vk.GetFenceStatus(d.handle, b.fence)
		}
		if r == vk.NotReady {
			r = d.vk.WaitForFences(d.handle, 1, &b.fence, vk.True, math.MaxUint64)
		}
	})
	if b.waiters--; err != nil {
		return err
	}
	return d.check("wait for the device", r)
}

// retire notes that a batch has completed, and with it all before it.
func (q *queue) retire(serial uint64) {
	if serial <= q.completed {
		return
	}
	m, n := &q.device.memory, int(serial-q.completed)
	done := len(q.spare)
	q.spare = append(q.spare, q.batches[:n]...)
	q.batches, q.completed = slices.Delete(q.batches, 0, n), serial
	for _, b := range q.spare[done:] {
		b.releaseParams(m)
	}
	for n = 0; n < len(q.cleanups) && q.cleanups[n].serial <= serial; n++ {
		q.cleanups[n].run()
	}
	q.cleanups = slices.Delete(q.cleanups, 0, n)
	m.shrink(m.maxIdle)
}

// destroy runs once the device is idle. It leaves cleanups undone: the device destroys what they would.
func (q *queue) destroy() {
	for _, b := range slices.Concat(q.batches, q.spare) {
		b.destroy(q.device)
		b.profile.destroy(q.device)
	}
	q.profile.destroy(q.device)
	q.batches, q.spare, q.cleanups, q.pending = nil, nil, nil, commandList{}
}
