package api

import (
	"slices"

	"github.com/aten/aten/api/internal/vk"
)

// Where the addresses are among a command's push constants.
const (
	paramsWord = 0
	statusWord = 2
)

// place is an offset in a buffer.
type place struct {
	buffer vk.Buffer
	offset uint64
}

// barrier is what must be waited for before a command starts.
type barrier uint8

const (
	noBarrier      barrier = iota
	computeBarrier         // shaders, before a shader
	fullBarrier            // everything
)

// command is a dispatch if it has a pipeline, else a run of a recorded buffer if it has one, else a copy.
type command struct {
	before barrier
	cost   int64

	pipeline *Pipeline
	groups   [3]uint32
	push     [maxPushWords]uint32
	pushed   uint32 // words
	params   int    // the parameter block's offset in its list's, in words; -1 if push needs no address of one

	recorded vk.CommandBuffer

	dst, src place
	size     uint64
}

func (c *command) setAddress(word int, address uint64) {
	c.push[word], c.push[word+1] = uint32(address), uint32(address>>32)
}

// maxTracked bounds the ranges that are compared with each new command's. A barrier forgets them all.
const maxTracked = 96

// work is commands that wait in Go's memory until they are encoded, so that a failure of the driver loses none.
type work struct {
	commands  []command
	params    []uint32
	cost      int64
	hostReads bool // whether the host will read what they write
}

func (w *work) reset() { *w = work{commands: w.commands[:0], params: w.params[:0]} }

// commandList gathers work, and decides where barriers go. Barriers order commands across submissions, so it goes on
// when its work is taken away.
type commandList struct {
	work

	// What has been touched since the last barrier, and by what.
	reads, writes []Range
	transfers     bool
	unknown       bool
}

// order returns the barrier that a new command needs. Shaders and transfers are always kept apart by a full one, which
// lets the common one between shaders be narrow.
func (l *commandList) order(transfer bool, reads, writes []Range) barrier {
	b := noBarrier
	switch {
	case l.unknown || transfer != l.transfers:
		b = fullBarrier
	case len(l.reads)+len(l.writes) > maxTracked,
		anyOverlap(reads, l.writes), anyOverlap(writes, l.writes), anyOverlap(writes, l.reads):
		if b = computeBarrier; transfer {
			b = fullBarrier
		}
	}
	if b != noBarrier {
		l.reads, l.writes, l.transfers, l.unknown = l.reads[:0], l.writes[:0], transfer, false
	}
	for _, r := range reads {
		if !slices.Contains(l.reads, r) {
			l.reads = append(l.reads, r)
		}
	}
	l.writes = append(l.writes, writes...)
	return b
}

func anyOverlap(these, those []Range) bool {
	for _, a := range these {
		for _, b := range those {
			if a.overlaps(b) {
				return true
			}
		}
	}
	return false
}

func (l *commandList) add(before barrier, cost int64) *command {
	l.commands = append(l.commands, command{before: before, cost: cost, params: -1})
	l.cost += cost
	return &l.commands[len(l.commands)-1]
}

func (l *commandList) dispatch(j *Job) *command {
	c := l.add(l.order(false, j.Reads, j.Writes), j.cost())
	c.pipeline, c.groups = j.Pipeline, j.Groups
	c.pushed = uint32(pushHeader + copy(c.push[pushHeader:], j.Push))
	if len(j.Params) > 0 {
		c.params = len(l.params)
		l.params = append(l.params, j.Params...)
		l.params = append(l.params, make([]uint32, -len(l.params)&3)...) // so that the next is aligned to 16
	}
	return c
}

// copy adds a copy between ranges that are in m.
func (l *commandList) copy(m *memory, dst, src Range) error {
	to, err := m.locate(dst)
	if err != nil {
		return err
	}
	from, err := m.locate(src)
	if err != nil {
		return err
	}
	c := l.add(l.order(true, []Range{src}, []Range{dst}), 2*dst.Size)
	c.dst, c.src, c.size = to, from, uint64(dst.Size)
	return nil
}

// opaque adds a command about whose accesses nothing is known.
func (l *commandList) opaque(c command) {
	c.before, l.unknown = fullBarrier, true
	*l.add(fullBarrier, c.cost) = c
}

// placeParams copies the parameter blocks to the device, and tells the commands where they are. It returns nil if
// there are none.
func (w *work) placeParams(d *Device) (*block, error) {
	if len(w.params) == 0 {
		return nil, nil
	}
	b, err := d.memory.take(&d.memory.params, int64(4*len(w.params)))
	if err != nil {
		return nil, err
	}
	copy(b.bytes(), view(w.params))
	if err := d.publish(b); err != nil {
		d.memory.give(b)
		return nil, err
	}
	for i := range w.commands {
		if c := &w.commands[i]; c.params >= 0 {
			c.setAddress(paramsWord, b.address()+uint64(4*c.params))
		}
	}
	return b, nil
}
