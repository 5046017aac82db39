package parity

import (
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/agree"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// queueInput makes one of c's storages get its elements from calls just before, whose source is then
// overwritten. A device that runs any of them out of order gives the wrong result.
func (d *draw) queueInput(c *replay.Case) {
	if len(c.Storages) == 0 {
		return
	}
	to, from := d.IntN(len(c.Storages)), len(c.Storages)
	storage := c.Storages[to]
	c.Storages = append(c.Storages, storage)
	c.Storages[to].Data = make([]byte, len(storage.Data))
	parts := min(d.between(1, 2), storage.Len())
	part := func(storageIndex, k int) replay.Value {
		view := &replay.View{Storage: storageIndex, Stride: []int{parts}, Offset: k}
		return replay.Value{Tensor: &replay.Tensor{Shape: []int{(storage.Len() - k + parts - 1) / parts}, View: view}}
	}
	for k := range parts {
		c.Before = append(c.Before,
			replay.Step{Op: "aten::copy_", Args: []replay.Value{part(to, k), part(from, k)}},
			replay.Step{Op: "aten::zero_", Args: []replay.Value{part(from, k)}})
	}
}

// Sequences is the name, in filters, waivers and reports, of the cases
// in which several operators write to overlapping views of two storages.
const Sequences = "sequences"

const (
	sequenceSteps     = 8
	sequencesPerRound = 3
)

// writers returns the operators that write to an argument.
func writers() []*aten.Operator {
	return slices.DeleteFunc(aten.Operators(), func(op *aten.Operator) bool {
		return !slices.ContainsFunc(op.Schema().Args, func(a dispatch.Argument) bool { return a.Written })
	})
}

// sequence returns the n-th sequence. Its steps are exact, so that no rounding error grows along it.
func (src *source) sequence(n int) []*agree.Reference {
	d := &draw{Rand: src.rand(n), scale: edge, flavour: ordinary}
	d.dtype = src.likelyDType(d, 12)
	whole := &replay.Case{ID: src.id(n, 0), Random: &replay.Stream{}}
	length := pick(d, 500, 6000)
	for range 2 {
		storage := replay.Storage{DType: d.dtype, Data: make([]byte, length*d.dtype.Size())}
		for i := range length {
			d.dtype.Store(storage.Data, i, d.element(d.dtype, false))
		}
		whole.Storages = append(whole.Storages, storage)
	}
	var found []*agree.Reference
	ops := writers()
	for attempt := 0; attempt < attempts && len(whole.Before) < sequenceSteps-1; attempt++ {
		step := &draw{Rand: d.Rand, schema: pick(d, ops...).Schema(), scale: pick(d, small, edge)}
		step.dtype, step.dtypes = d.dtype, []tensor.DType{d.dtype}
		step.fill()
		s := step.plausible(false, true)
		if s == nil || step.has("size") {
			continue
		}
		longer := d.appendStep(whole, s.complete())
		src.starting(longer)
		if ref, err := agree.OnCPU(longer); err == nil && ref.Err == nil && ref.Work.Exact() {
			whole, found = longer, []*agree.Reference{ref}
		}
	}
	return found
}

// appendStep returns whole followed by the call of c, whose tensors move to whole's first two storages where they fit.
func (d *draw) appendStep(whole, c *replay.Case) *replay.Case {
	longer := whole.Clone()
	if whole.Op != "" {
		longer.Before = append(longer.Before, longer.Step)
	}
	for t := range c.EachTensor {
		own, span := c.Storages[t.View.Storage], tensor.Span(t.Shape, t.View.Stride)
		if room := whole.Storages[0].Len() - span; own.DType == d.dtype && span > 0 && room >= 0 {
			t.View.Storage, t.View.Offset = d.IntN(2), d.between(0, min(room, span))
		} else {
			t.View.Storage, longer.Storages = len(longer.Storages), append(longer.Storages, own)
		}
	}
	longer.Step = c.Step
	return longer
}
