package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// sortEach is EACH of sort.comp.
const sortEach = 8

// Sort implements [backend.Sorter]. It declines rows of more than 2^30 elements.
func (d *Device) Sort(job *backend.Sort) error {
	s := rowSpace(&job.In, &job.Values, &job.Indices)
	defer s.free()
	if s.count(0) > maxRow {
		return backend.ErrDeclined
	}
	results := job.Values.Sizes[len(job.Values.Sizes)-1]
	return s.pieces(1, d.maxItems/8/s.count(0), func(int) error { // sorting takes several times as long as a copy
		return d.sort(s, job.In.DType, results, job.Descending)
	})
}

// runs describes the sorted runs of each row.
type runs struct{ length, count int }

// sort stores the first results of each row of a space, whose views are the values, the indices and the input.
func (d *Device) sort(s *space, dtype tensor.DType, results int, descending bool) error {
	module, entrySize, words := "sort.key32", 8, 2
	if dtype.Size() == 8 {
		module, entrySize, words = "sort.key64", 16, 3
	}
	group := min(d.group, floorPow2(int(d.info.Limits.SharedMemory-8)/(4*words*sortEach)*32/33))
	tile, rows := group*sortEach, s.count(1)

	in := runs{length: min(max(ceilPow2(s.count(0)), sortEach), tile)}
	in.count = ceilDiv(s.count(0), in.length)
	out, groups := runs{min(in.length, results), in.count}, ceilDiv(rows*in.count*in.length, tile)
	var from *block
	defer func() {
		if from != nil {
			d.release(from)
		}
	}()
	for {
		l := d.launchOver(s)
		l.group = group
		l.specialize(int(dtype), flag(from != nil))
		l.extra(in.length, in.count)
		l.extra(out.length, out.count)
		l.extra(results, flag(descending))
		if from == nil {
			l.extra64(0)
		} else {
			l.extra64(from.Address)
			l.job.Reads = append(l.job.Reads, from.Range)
		}
		if out.count == 1 {
			l.extra64(0)
			return l.run(compiled(module), api.Grid(int64(groups)))
		}
		to, err := d.scratch(rows * out.count * out.length * entrySize)
		if err != nil {
			return err
		}
		l.extra64(to.Address)
		l.job.Writes = append(l.job.Writes, to.Range)
		err = l.run(compiled(module), api.Grid(int64(groups)))
		if from != nil {
			d.release(from)
		}
		if from = to; err != nil {
			return err
		}
		in, out = out, runs{min(2*out.length, results), ceilDiv(out.count, 2)}
		groups = rows * out.count * ceilDiv(out.length, tile)
	}
}
