package api

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/aten/aten/api/internal/vk"
)

// Sequence is work that is recorded once and run many times, at almost no cost to the host. Add the work, call Finish,
// then Run. The memory that its jobs name must be allocated whenever it is run. Its methods may be called from
// any goroutine.
type Sequence struct {
	device *Device

	mu      sync.Mutex
	state   sequenceState
	list    commandList
	checks  []func(Status) error
	checked []int     // the command of each check
	stretch []command // a run of a recorded buffer for each part of the list that may be one submission
	pool    vk.CommandPool
	params  *block
	status  *block
}

type sequenceState int

const (
	recording sequenceState = iota
	finished
	discarded
)

// NewSequence returns an empty sequence.
func (d *Device) NewSequence() *Sequence { return &Sequence{device: d} }

func (s *Sequence) expect(state sequenceState) error {
	switch s.state {
	case state:
		return nil
	case recording:
		return errorf(ErrInvalid, "sequence is not finished")
	case finished:
		return errorf(ErrInvalid, "sequence is already finished")
	}
	return fmt.Errorf("vulkan: sequence %w", ErrClosed)
}

// Dispatch adds a job. It does not wait for the job's pipeline, so those of a sequence are built in parallel. The
// job's Check, if any, is applied by Run.
func (s *Sequence) Dispatch(job *Job) error {
	if err := job.validate(s.device); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.expect(recording); err != nil || job.empty() {
		return err
	}
	if job.Check != nil {
		s.checks, s.checked = append(s.checks, job.Check), append(s.checked, len(s.list.commands))
	}
	s.list.dispatch(job)
	return nil
}

// Finish ends the recording and waits for its pipelines. If it fails, the sequence is closed.
func (s *Sequence) Finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.expect(recording); err != nil {
		return err
	}
	s.state = discarded
	for i := range s.list.commands {
		if p := s.list.commands[i].pipeline; p != nil && p.Wait() != nil {
			return p.err
		}
	}
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.usable(); err != nil {
		return err
	}
	if err := s.encode(); err != nil {
		s.destroy()
		return err
	}
	s.state, d.sequences[s] = finished, true
	return nil
}

func (s *Sequence) encode() (err error) {
	d, commands := s.device, s.list.commands
	if s.params, err = s.list.placeParams(d); err != nil {
		return err
	}
	if len(s.checks) > 0 {
		if s.status, err = d.memory.take(&d.memory.small, int64(statusBytes*len(s.checks))); err != nil {
			return err
		}
	}
	for i, at := range s.checked {
		commands[at].setAddress(statusWord, s.status.address()+uint64(statusBytes*i))
	}
	if s.pool, err = d.newCommandPool(); err != nil {
		return err
	}
	begin := vk.CommandBufferBeginInfo{
		Flags: vk.CommandBufferUsageSimultaneousUseBit, PInheritanceInfo: vk.CommandBufferInheritanceInfo{}.Ref(),
	}.Ref()
	for len(commands) > 0 {
		run, n := command{params: -1}, 0
		for ; n < len(commands) && run.cost < d.MaxCost(); n++ {
			run.cost += commands[n].cost
		}
		if run.recorded, err = d.newCommandBuffer(s.pool, vk.CommandBufferLevelSecondary); err != nil {
			return err
		}
		if err := d.check("record commands", d.vk.BeginCommandBuffer(run.recorded, begin)); err != nil {
			return err
		}
		(&encoder{device: d, buffer: run.recorded}).all(commands[:n])
		if err := d.check("record commands", d.vk.EndCommandBuffer(run.recorded)); err != nil {
			return err
		}
		s.stretch, commands = append(s.stretch, run), commands[n:]
	}
	return nil
}

// Run queues the sequence on its device, after all earlier work and before all later work. If any job has a Check,
// Run waits, and returns the error of the first such job that failed; the jobs after that one have run all the same.
func (s *Sequence) Run() error {
	checks := s.device.DeferChecks()
	return cmp.Or(checks.Run(s), checks.Wait())
}

// enqueue adds the sequence to the device's pending commands. Its statuses are on the device, where they are cleared
// before it and from where they are copied after it, so that runs may follow one another without waiting.
func (s *Sequence) enqueue(later *Deferred) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.expect(finished); err != nil {
		return err
	}
	d, q := s.device, &s.device.queue
	d.mu.Lock()
	defer d.mu.Unlock()
	var mirror, status Range
	if s.status != nil {
		b, err := later.expect(s.checks...)
		if err != nil {
			return err
		}
		mirror, status = Range{b.address(), b.size}, Range{s.status.address(), s.status.size}
		if err := q.pending.copy(&d.memory, status, mirror); err != nil {
			return err
		}
	}
	commands := s.stretch
	if q.profile != nil {
		commands = s.list.commands
	}
	for _, c := range commands {
		if err := q.makeRoom(); err != nil {
			return err
		}
		c.params = -1 // the sequence's own are in place
		q.pending.opaque(c)
		if err := q.added(); err != nil {
			return err
		}
	}
	if s.status != nil {
		q.pending.hostReads = true
		return q.pending.copy(&d.memory, mirror, status)
	}
	return nil
}

// Close frees the sequence once its queued runs have completed. Closing again does nothing.
func (s *Sequence) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.device
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.state == finished && !d.closed {
		d.queue.later(s.destroy)
	}
	s.state = discarded
}

// destroy needs the device's lock.
func (s *Sequence) destroy() {
	d := s.device
	delete(d.sequences, s)
	if s.pool != 0 {
		d.vk.DestroyCommandPool(d.handle, s.pool)
	}
	for _, b := range []*block{s.params, s.status} {
		if b != nil {
			d.memory.give(b)
		}
	}
}
