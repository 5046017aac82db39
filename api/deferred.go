package api

import "cmp"

// Deferred is a [Stream] that queues work on its device at once, but waits for jobs that have a Check only once, in
// Wait, which must be called. One goroutine uses it at a time.
type Deferred struct {
	device  *Device
	pending []pendingChecks
}

// pendingChecks is a staging block with a status for each check.
type pendingChecks struct {
	block  *block
	checks []func(Status) error
}

// DeferChecks returns a stream with no work.
func (d *Device) DeferChecks() *Deferred { return &Deferred{device: d} }

// Dispatch queues a job, once its pipeline is built.
func (w *Deferred) Dispatch(job *Job) error {
	d := w.device
	if err := job.validate(d); err != nil {
		return err
	}
	if err := job.Pipeline.Wait(); err != nil || job.empty() {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if job.Check == nil {
		if err := d.queue.makeRoom(); err != nil {
			return err
		}
		d.queue.pending.dispatch(job)
		return d.queue.added()
	}
	b, err := w.expect(job.Check)
	if err != nil {
		return err
	}
	d.queue.pending.dispatch(job).setAddress(statusWord, b.address())
	d.queue.pending.hostReads = true
	return d.queue.added()
}

// Run queues a finished sequence.
func (w *Deferred) Run(s *Sequence) error {
	if s.device != w.device {
		return errorf(ErrInvalid, "sequence is of another device")
	}
	return s.enqueue(w)
}

// expect returns a block of cleared statuses, to which Wait will apply checks. The caller holds the device's lock.
func (w *Deferred) expect(checks ...func(Status) error) (*block, error) {
	d := w.device
	b, err := d.stage(int64(statusBytes * len(checks)))
	if err != nil {
		return nil, err
	}
	clear(b.bytes())
	if err := d.publish(b); err != nil {
		d.unstage(b)
		return nil, err
	}
	w.pending = append(w.pending, pendingChecks{b, checks})
	return b, nil
}

// Wait returns the error of the first job that failed its Check. If no job has one, it does not wait.
func (w *Deferred) Wait() error {
	var first error
	for _, p := range w.pending {
		statuses := make([]byte, statusBytes*len(p.checks))
		first = cmp.Or(first, w.fetch(statuses, p.block))
		for i := 0; i < len(p.checks) && first == nil; i++ {
			first = verdict(p.checks[i], statuses[statusBytes*i:])
		}
	}
	w.pending = nil
	return first
}

func (w *Deferred) fetch(statuses []byte, b *block) error {
	d := w.device
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.unstage(b)
	return d.collect(statuses, b)
}
