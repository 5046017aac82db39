package mode

import (
	"cmp"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// isRecordable reports whether c stays on one device that has data, and sees each storage as one dtype.
func isRecordable(c *dispatch.Call) bool {
	var seen []*aten.Tensor
	for _, v := range c.Args {
		if v.Kind() == dispatch.KindDevice && v.Device() != c.Device {
			return false
		}
		for t := range v.EachTensor {
			recast := func(u *aten.Tensor) bool { return u.SharesStorage(t) && u.DType() != t.DType() }
			if t.Device() != c.Device || t.StorageSize()%t.DType().Size() != 0 || slices.ContainsFunc(seen, recast) {
				return false
			}
			seen = append(seen, t)
		}
	}
	return c.Device.String() != "meta"
}

// record returns a call that has not run yet as a case, and a view of each of its storages.
func record(c *dispatch.Call) (recorded *replay.Case, storages []*aten.Tensor, err error) {
	recorded = &replay.Case{Step: replay.Step{Op: c.Op.Name(), Kwargs: map[string]replay.Value{}}}
	view := func(t *aten.Tensor) *replay.Tensor {
		if t == nil {
			return nil
		}
		i := slices.IndexFunc(storages, t.SharesStorage)
		if i < 0 {
			i, storages = len(storages), append(storages, t)
		}
		return &replay.Tensor{Shape: t.Sizes(), View: &replay.View{Storage: i, Stride: t.Strides(), Offset: t.Offset()}}
	}
	for i, arg := range c.Args {
		var v replay.Value
		switch arg.Kind() {
		case dispatch.KindTensor:
			v.Tensor = view(arg.Tensor())
		case dispatch.KindTensors:
			v.Tensors = make([]*replay.Tensor, len(arg.Tensors()))
			for j, t := range arg.Tensors() {
				v.Tensors[j] = view(t)
			}
		case dispatch.KindInts:
			v.Plain = dispatch.Ints(slices.Clone(arg.Ints()))
		case dispatch.KindFloats:
			v.Plain = dispatch.Floats(slices.Clone(arg.Floats()))
		case dispatch.KindDevice:
			v.Plain = dispatch.Device(tensor.CPU)
		case dispatch.KindGenerator: // the case has its position instead
		default:
			v.Plain = arg
		}
		if param := &c.Op.Schema().Args[i]; !param.KeywordOnly {
			recorded.Args = append(recorded.Args, v)
		} else if !v.IsNone() || !param.Default.IsNone() {
			recorded.Kwargs[param.Name] = v
		}
	}
	for _, t := range storages {
		storage, err := read(t)
		if err != nil {
			return nil, nil, err
		}
		recorded.Storages = append(recorded.Storages, storage)
	}
	return recorded, storages, nil
}

// read returns all of t's storage. Bools that were never set become true there too, as they do on the second device.
func read(t *aten.Tensor) (replay.Storage, error) {
	s := replay.Storage{DType: t.DType(), Data: make([]byte, t.StorageSize())}
	if err := t.ReadStorage(s.Data, 0); err != nil {
		return s, err
	}
	if s.DType != aten.Bool || len(s.Data) == 0 || slices.Max(s.Data) <= 1 {
		return s, nil
	}
	for i, b := range s.Data {
		s.Data[i] = min(b, 1)
	}
	return s, t.WriteStorage(s.Data, 0)
}

// proceedFrom continues c, and notes in recorded where its random numbers start. The call draws
// from a copy of its generator, which no other goroutine can move; the original then moves as far.
func proceedFrom(c *dispatch.Call, recorded *replay.Case) error {
	x := c.Context()
	at := slices.IndexFunc(c.Args, func(v dispatch.Value) bool { return v.Generator() != nil })
	var given *tensor.Generator
	if at >= 0 {
		given = c.Args[at].Generator()
	}
	original := cmp.Or(given, x.Generator())
	private := original.Clone()
	start := replay.StreamOf(private)
	if at >= 0 {
		c.Args[at] = dispatch.Generator(private)
		defer func() { c.Args[at] = dispatch.Generator(given) }()
	}
	defer x.SetGenerator(x.Generator())
	x.SetGenerator(private)

	err := c.Proceed()
	original.Reserve(int(replay.StreamOf(private).Counter - start.Counter))
	recorded.Random = &start
	return err
}
