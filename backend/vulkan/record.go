package vulkan

import (
	"cmp"
	"slices"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// A recording is a list of jobs as recorded sequences of commands. A job that has a slot among its operands, as few do,
// is planned again at each run, between the sequences and in the same submission.
type recording struct {
	device *Device
	steps  []step
	kept   keptMemory
}

// A step is a sequence, or else a job with the operands that are slots.
type step struct {
	sequence *api.Sequence
	job      backend.Job
	uses     []slotUse
}

type slotUse struct {
	operand *backend.Operand
	slot    int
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

func (rehearsal) Dispatch(*api.Job) error   { return nil }
func (rehearsal) Copy(_, _ api.Range) error { return nil }

// on returns a copy of the device that sends its jobs to another stream.
func (d *Device) on(stream api.Stream, kept *keptMemory) *Device {
	c := *d
	c.stream, c.kept = stream, kept
	return &c
}

// Record implements [backend.Recorder]. The pipelines of all the jobs are built in parallel.
func (d *Device) Record(jobs []backend.Job, slots []tensor.Block) (backend.Recording, error) {
	r := &recording{device: d}
	if err := r.record(jobs, slots); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *recording) record(jobs []backend.Job, slots []tensor.Block) error {
	d := r.device
	slotOf := make(map[tensor.Block]int, len(slots))
	for i, b := range slots {
		slotOf[b] = i
	}
	for _, job := range jobs {
		var stream api.Stream = rehearsal{}
		if s := stepFor(job, slotOf); s.uses != nil {
			r.steps, job = append(r.steps, s), s.job
		} else {
			if len(r.steps) == 0 || r.steps[len(r.steps)-1].sequence == nil {
				r.steps = append(r.steps, step{sequence: d.runtime.NewSequence()})
			}
			stream = r.steps[len(r.steps)-1].sequence
		}
		if err := backend.Run(d.on(stream, &r.kept), job); err != nil {
			return err
		}
	}
	for _, s := range r.steps {
		if s.sequence != nil {
			if err := s.sequence.Finish(); err != nil {
				return d.translate(err)
			}
		}
	}
	_ = d.runtime.SavePipelines() // a program that runs a model once may exit at once; failing costs only time
	return nil
}

// stepFor returns a copy of a job, with blocks that stand in for its slots.
func stepFor(job backend.Job, slotOf map[tensor.Block]int) step {
	s := step{job: backend.Clone(job)}
	read, written := s.job.Operands(nil, nil)
	for _, o := range slices.Concat(read, written) {
		if slot, ok := slotOf[o.Block]; ok {
			o.Block = &block{api.Range{Address: api.Alignment, Size: int64(o.Block.Len())}}
			s.uses = append(s.uses, slotUse{o, slot})
		}
	}
	return s
}

// Run implements [backend.Recording].
func (r *recording) Run(blocks []tensor.Block) error {
	d := r.device
	stream := d.runtime.DeferChecks()
	err := r.queue(stream, blocks)
	if err = cmp.Or(err, d.translate(stream.Wait())); err != nil {
		return err
	}
	return d.translate(d.runtime.Flush())
}

func (r *recording) queue(stream *api.Deferred, blocks []tensor.Block) error {
	d := r.device.on(stream, &r.kept)
	for _, s := range r.steps {
		if s.sequence != nil {
			if err := stream.Run(s.sequence); err != nil {
				return d.translate(err)
			}
			continue
		}
		for _, use := range s.uses {
			use.operand.Block = blocks[use.slot]
		}
		if err := backend.Run(d, s.job); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [backend.Recording].
func (r *recording) Close() {
	for _, s := range r.steps {
		if s.sequence != nil {
			s.sequence.Close()
		}
	}
	for _, b := range r.kept.idle {
		r.device.Free(b)
	}
	r.steps, r.kept.idle = nil, nil
}
