package vulkan

import (
	"cmp"
	"slices"
	"time"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

const (
	maxTakes = 4 // kept by a recording
	fewUses  = 8 // of a slot, up to which planning its jobs at each run is cheaper than another take

	// staleAfter is how long a take is kept while others run. Pools give idle blocks back, and those do not return.
	staleAfter = 5 * time.Second
)

// A recording runs jobs as sequences of commands that have the addresses of its slots built in. Pools hand out the
// same blocks run after run, so those mostly hold. A slot that does change becomes volatile if it has few uses, as an
// input or an output has, and its jobs are then planned at each run; otherwise there is a take for each address.
type recording struct {
	device *Device
	jobs   []recordedJob
	slots  []slot
	takes  []*take // the latest used first
	kept   keptMemory
}

type recordedJob struct {
	backend.Job
	slots []int // that it uses
}

// A slot is the block that all the operands in it point to.
type slot struct {
	block
	uses     int
	volatile bool
}

// A take is the recording's jobs for one set of addresses of the slots that are not volatile.
type take struct {
	addresses []uint64
	steps     []step
	used      time.Time
}

// A step is a sequence, or else a job that uses a volatile slot.
type step struct {
	sequence *api.Sequence
	job      backend.Job
}

// keptMemory is the scratch memory of a recording. Between primitives all of it is idle.
type keptMemory struct{ idle []*block }

// take returns the smallest idle block of at least n bytes, or nil.
func (k *keptMemory) take(n int) *block {
	if k == nil {
		return nil
	}
	slices.SortFunc(k.idle, func(a, b *block) int { return cmp.Compare(a.Size, b.Size) })
	i := slices.IndexFunc(k.idle, func(b *block) bool { return b.Len() >= n })
	if i < 0 {
		return nil
	}
	b := k.idle[i]
	k.idle = slices.Delete(k.idle, i, i+1)
	return b
}

// rehearsal is a stream that runs nothing. Planning a job for it starts the builds of its pipelines.
type rehearsal struct{}

func (rehearsal) Dispatch(*api.Job) error { return nil }

// on returns a copy of the device that sends the recording's jobs to a stream.
func (r *recording) on(stream api.Stream) *Device {
	d := *r.device
	d.stream, d.kept = stream, &r.kept
	return &d
}

// Pace implements [backend.Pacer].
func (d *Device) Pace() int { return int(d.runtime.MaxCost()) }

// Record implements [backend.Recorder]. It starts to build the pipelines of all the jobs, in parallel.
func (d *Device) Record(jobs []backend.Job, slots []tensor.Block) (backend.Recording, error) {
	r := &recording{device: d, slots: make([]slot, len(slots))}
	numbers := make(map[tensor.Block]int, len(slots))
	for i, b := range slots {
		numbers[b], r.slots[i].Range = i, api.Range{Address: api.Alignment, Size: int64(b.Len())}
	}
	dry := r.on(rehearsal{})
	for _, job := range jobs {
		j := recordedJob{Job: backend.Clone(job)}
		for _, o := range slices.Concat(j.Operands(nil, nil)) {
			if i, ok := numbers[o.Block]; ok {
				o.Block, j.slots = &r.slots[i].block, append(j.slots, i)
				r.slots[i].uses++
			}
		}
		if err := backend.Run(dry, j.Job); err != nil {
			r.Close()
			return nil, err
		}
		r.jobs = append(r.jobs, j)
	}
	return r, nil
}

// Run implements [backend.Recording].
func (r *recording) Run(blocks []tensor.Block) error {
	d := r.device
	for i, b := range blocks {
		s, now := &r.slots[i], b.(*block).Range
		if len(r.takes) > 0 && !s.volatile && s.uses <= fewUses && s.Address != now.Address {
			s.volatile = true
			r.dropTakes(0)
		}
		s.Range = now
	}
	t, err := r.currentTake()
	if err != nil {
		return err
	}
	t.used = time.Now()
	if i := slices.IndexFunc(r.takes, func(old *take) bool { return t.used.Sub(old.used) > staleAfter }); i >= 0 {
		r.dropTakes(i)
	}
	stream := d.runtime.DeferChecks()
	if err := cmp.Or(r.queue(t, stream), d.translate(stream.Wait())); err != nil {
		return err
	}
	return d.translate(d.runtime.Flush())
}

func (r *recording) queue(t *take, stream *api.Deferred) (err error) {
	d := r.on(stream)
	for i := 0; i < len(t.steps) && err == nil; i++ {
		if s := t.steps[i]; s.sequence != nil {
			err = d.translate(stream.Run(s.sequence))
		} else {
			err = backend.Run(d, s.job)
		}
	}
	return err
}

// currentTake returns the take for the slots as they are, and makes it if need be.
func (r *recording) currentTake() (*take, error) {
	holds := func(s slot, address uint64) bool { return s.volatile || s.Address == address }
	for i, t := range r.takes {
		if slices.EqualFunc(r.slots, t.addresses, holds) {
			r.takes = slices.Insert(slices.Delete(r.takes, i, i+1), 0, t)
			return t, nil
		}
	}
	t := new(take)
	if err := r.fill(t); err != nil {
		t.close()
		return nil, err
	}
	r.takes = slices.Insert(r.takes, 0, t)
	r.dropTakes(maxTakes)
	_ = r.device.runtime.SavePipelines() // a program that runs a model once may soon exit; failing costs only time
	return t, nil
}

func (r *recording) fill(t *take) error {
	for _, s := range r.slots {
		t.addresses = append(t.addresses, s.Address)
	}
	var d *Device // which sends jobs to the last step, if that is a sequence
	for _, j := range r.jobs {
		if slices.ContainsFunc(j.slots, func(i int) bool { return r.slots[i].volatile }) {
			t.steps, d = append(t.steps, step{job: j.Job}), nil
			continue
		}
		if d == nil {
			sequence := r.device.runtime.NewSequence()
			t.steps, d = append(t.steps, step{sequence: sequence}), r.on(sequence)
		}
		if err := backend.Run(d, j.Job); err != nil {
			return err
		}
	}
	for _, s := range t.steps {
		if s.sequence != nil {
			if err := s.sequence.Finish(); err != nil {
				return r.device.translate(err)
			}
		}
	}
	return nil
}

func (t *take) close() {
	for _, s := range t.steps {
		if s.sequence != nil {
			s.sequence.Close()
		}
	}
}

// dropTakes closes all but the latest takes.
func (r *recording) dropTakes(keep int) {
	keep = min(keep, len(r.takes))
	for _, t := range r.takes[keep:] {
		t.close()
	}
	r.takes = r.takes[:keep]
}

// Close implements [backend.Recording].
func (r *recording) Close() {
	r.dropTakes(0)
	for _, b := range r.kept.idle {
		r.device.Free(b)
	}
	r.kept.idle = nil
}
