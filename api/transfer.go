package api

import "slices"

// Transfers go through host-visible memory in pieces, so that the host fills one while the device copies another.
const (
	pieceSize  = 8 << 20
	maxStaging = 8 * pieceSize // bytes that the staging pool may reach before a transfer waits
)

// Copy queues a copy between two ranges of one size, which must not overlap.
func (d *Device) Copy(dst, src Range) error {
	switch {
	case dst.Size != src.Size:
		return errorf(ErrInvalid, "cannot copy %d bytes to %d", src.Size, dst.Size)
	case dst.Size == 0:
		return nil
	case dst.overlaps(src):
		return errorf(ErrInvalid, "cannot copy between ranges that overlap")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.queue.makeRoom(); err != nil {
		return err
	}
	if err := d.queue.pending.copy(&d.memory, dst, src); err != nil {
		return err
	}
	return d.queue.added()
}

// Write queues a copy of data to dst, which is of the same size. It has finished with data when it returns.
func (d *Device) Write(dst Range, data []byte) error {
	if dst.Size != int64(len(data)) {
		return errorf(ErrInvalid, "cannot write %d bytes to %d", len(data), dst.Size)
	}
	var offset int64
	for piece := range slices.Chunk(data, pieceSize) {
		if err := d.send(dst.Slice(offset, int64(len(piece))), piece); err != nil {
			return err
		}
		offset += pieceSize
	}
	return nil
}

func (d *Device) send(dst Range, data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	b, err := d.stage(dst.Size)
	if err != nil {
		return err
	}
	defer d.unstage(b)
	if err := d.unlocked(func() { copy(b.bytes(), data) }); err != nil {
		return err
	}
	if err := d.publish(b); err != nil {
		return err
	}
	if err := d.queue.pending.copy(&d.memory, dst, Range{b.address(), dst.Size}); err != nil {
		return err
	}
	if dst.Size == pieceSize {
		d.queue.pending.cost = max(d.queue.pending.cost, d.MaxCost()) // start on it now
	}
	return d.queue.added()
}

// Read waits for the queued work and copies src to data, which is of the same size.
func (d *Device) Read(data []byte, src Range) error {
	if src.Size != int64(len(data)) {
		return errorf(ErrInvalid, "cannot read %d bytes from %d", len(data), src.Size)
	}
	var offset int64
	for piece := range slices.Chunk(data, pieceSize) {
		if err := d.receive(piece, src.Slice(offset, int64(len(piece)))); err != nil {
			return err
		}
		offset += pieceSize
	}
	return nil
}

func (d *Device) receive(data []byte, src Range) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	b, err := d.stage(src.Size)
	if err != nil {
		return err
	}
	defer d.unstage(b)
	if err := d.queue.pending.copy(&d.memory, Range{b.address(), src.Size}, src); err != nil {
		return err
	}
	d.queue.pending.hostReads = true
	return d.collect(data, b)
}

// collect waits for the queued work, and copies the start of a block that it wrote to data. The caller holds mu.
func (d *Device) collect(data []byte, b *block) error {
	if err := d.queue.drain(); err != nil {
		return err
	}
	if err := d.refresh(b); err != nil {
		return err
	}
	if err := d.unlocked(func() { copy(data, b.bytes()) }); err != nil {
		return err
	}
	return d.instance.validator.take()
}

// stage returns a staging block, with room in the queue for a command that uses it. The caller holds mu.
func (d *Device) stage(size int64) (*block, error) {
	q, p := &d.queue, &d.memory.staging
	if err := q.makeRoom(); err != nil {
		return nil, err
	}
	for p.reserved >= maxStaging && p.find(roundUp(size, Alignment)) == nil && q.completed < q.newest() {
		if err := q.wait(q.completed + 1); err != nil {
			return nil, err
		}
	}
	return d.memory.takeOrReclaim(p, size)
}

// unstage frees a staging block once the queued work is done with it.
func (d *Device) unstage(b *block) {
	if !d.closed {
		d.queue.later(func() { d.memory.give(b) })
	}
}
