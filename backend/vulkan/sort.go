package vulkan

import (
	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/tensor"
)

// sortEach is EACH of sort.comp.
const sortEach = 8

// A source is a SOURCE of sort.comp.
type source int

const (
	fromRuns source = iota
	fromItems
	fromBestOfChunks
	fromChosenChunks
)

// Sort implements [backend.Sorter]. It declines rows of more than 2^30 elements.
func (d *Device) Sort(job *backend.Sort) error {
	s := rowSpace(&job.In, &job.Values, &job.Indices)
	defer s.free()
	if s.count(0) > maxRow {
		return backend.ErrDeclined
	}
	results := job.Values.Sizes[len(job.Values.Sizes)-1]
	return s.pieces(1, d.maxSorted()/s.count(0), func(int) error {
		return d.sort(s, job.In.DType, job.Skip, results, job.Descending)
	})
}

// maxSorted returns the most elements to sort at once, which takes several times as long as to copy them.
func (d *Device) maxSorted() int { return d.maxItems / 8 }

// runs describes the sorted runs of each row.
type runs struct{ length, count int }

// A sorting stores the first results of each row of a space, whose views are the values, the indices and the input.
type sorting struct {
	*Device
	space      *space
	dtype      tensor.DType
	results    int
	descending bool

	variant   string // of the modules that merge and select
	entrySize int
	group     int    // for merging
	entries   *block // what the last job wrote, if it was not the outputs
	chunkSize int
}

// sort chooses a method. Of the results, it may leave out the first skip.
func (d *Device) sort(s *space, dtype tensor.DType, skip, results int, descending bool) error {
	const (
		fewResults = 16  // one in this many
		shortRow   = 512 // is sorted sooner than a work group of its own selects from it
	)
	c := &sorting{Device: d, space: s, dtype: dtype, results: results, descending: descending}
	defer c.replaceEntries(nil)
	words := 2
	if c.variant, c.entrySize = ".key32", 8; dtype.Size() == 8 {
		c.variant, c.entrySize, words = ".key64", 16, 3
	}
	// Shared memory has two words for the cuts, and the tile with a word of padding after every 32.
	c.group = min(d.group, floorPow2(int(d.info.Limits.SharedMemory-8)/(4*words*sortEach)*32/33))

	n := s.count(0)
	merges := log2(ceilPow2(ceilDiv(n, c.group*sortEach)))
	switch {
	case results*fewResults <= n && s.total() > d.small:
		c.chunkSize = min(1<<(log2(2*n/results)/2), 2*d.maxSteps, 128)
		if err := c.merge(fromBestOfChunks, ceilDiv(n, c.chunkSize)); err != nil {
			return err
		}
		return c.merge(fromChosenChunks, results*c.chunkSize)
	case skip == results-1 && n > shortRow && n <= d.group*d.maxSteps:
		return c.selectLast()
	// A pass by one byte takes a little longer than a merge.
	case merges >= dtype.Size() && s.total() >= d.busy && d.hasRadix():
		return c.radix()
	}
	return c.merge(fromItems, n)
}

func (c *sorting) replaceEntries(b *block) {
	if c.entries != nil {
		c.release(c.entries)
	}
	c.entries = b
}

// launch starts a job with the constants and the extras of entries.glsl. It writes to the outputs if to is nil.
func (c *sorting) launch(in, out runs, to *block) *launch {
	l := c.launchOver(c.space)
	l.specialize(int(c.dtype))
	l.extra(in.length, in.count)
	l.extra(out.length, out.count)
	l.extra(flag(c.descending), 0)
	l.extraBlock(c.entries, &l.job.Reads)
	l.extraBlock(to, &l.job.Writes)
	return l
}

// step calls queue with memory for the runs that a job writes, or with nil if it is the last and writes the outputs.
func (c *sorting) step(out runs, last bool, queue func(to *block) error) (err error) {
	var to *block
	if !last {
		if to, err = c.scratch(c.space.count(1) * out.count * out.length * c.entrySize); err != nil {
			return err
		}
	}
	defer c.replaceEntries(to)
	return queue(to)
}

// merge sorts n entries of each row. The best of chunks stay as entries.
func (c *sorting) merge(from source, n int) error {
	tile, rows, final := c.group*sortEach, c.space.count(1), from != fromBestOfChunks
	in := runs{length: min(max(ceilPow2(n), sortEach), tile)}
	in.count = ceilDiv(n, in.length)
	out, groups := runs{min(in.length, c.results), in.count}, ceilDiv(rows*in.count*in.length, tile)
	for {
		err := c.step(out, final && out.count == 1, func(to *block) error {
			l, size := c.launch(in, out, to), max(c.chunkSize, 1)
			l.group = c.group
			l.specialize(int(from))
			l.extra(n, 0)
			l.extra(ceilDiv(c.space.count(0), size), log2(size))
			return l.run("sort"+c.variant, api.Grid(int64(groups)))
		})
		if err != nil || out.count == 1 {
			return err
		}
		from, in, out = fromRuns, out, runs{min(2*out.length, c.results), ceilDiv(out.count, 2)}
		groups = rows * out.count * ceilDiv(out.length, tile)
	}
}

// selectLast stores only the last of the results.
func (c *sorting) selectLast() error {
	l := c.launch(runs{}, runs{c.results, 1}, nil)
	l.extra(c.results-1, 0)
	return l.run("select"+c.variant, api.Grid(int64(c.space.count(1))))
}

// The constants of radix.comp.
const (
	radixDigits    = 256
	radixSubgroups = 8
	radixEach      = 16
)

func (d *Device) radixGroup() int { return radixSubgroups * int(d.info.Limits.SubgroupSize) }

func (d *Device) hasRadix() bool {
	words := max(radixEach*d.radixGroup(), radixSubgroups*radixDigits) + radixDigits
	return d.hasSubgroupsFor(d.radixGroup()) && 4*words <= int(d.info.Limits.SharedMemory)
}

// radix sorts by each byte of the keys in turn.
func (c *sorting) radix() error {
	n, rows := c.space.count(0), c.space.count(1)
	c.entrySize = 8
	tiles := ceilDiv(n, radixEach*c.radixGroup())
	counts := newSpace([]int{rows, radixDigits * tiles})
	defer counts.free()
	counts.deal(0, 1, 2)
	counts.deal(1, 0, 1)
	b, err := c.scratch(4 * counts.total())
	if err != nil {
		return err
	}
	defer c.release(b)
	counts.views = append(counts.views, counts.dense(b, 4, 0, 1), counts.dense(b, 4, 0, 1))

	for pass := 0; pass < c.dtype.Size() && err == nil; pass++ {
		out, last := runs{n, 1}, pass == c.dtype.Size()-1
		if last {
			out.length = c.results
		}
		dispatch := func(move bool, to *block) error {
			l := c.launch(runs{n, 1}, out, to)
			l.group, l.subgroupSize = c.radixGroup(), int(c.info.Limits.SubgroupSize)
			const endOfLowHalf = 3
			l.specialize(flag(move), flag(pass == 0), flag(move && pass == endOfLowHalf && !last))
			l.extraBlock(b, &l.job.Writes)
			l.extra(pass, 0)
			return l.run("radix", api.Grid(int64(rows*tiles)))
		}
		if err = dispatch(false, nil); err == nil {
			err = c.scan(counts, backend.Sum, tensor.Int32)
		}
		if err == nil {
			err = c.step(out, last, func(to *block) error { return dispatch(true, to) })
		}
	}
	return err
}
