package api

import (
	"cmp"

	"github.com/aten/aten/api/internal/vk"
)

// batch is one submission, and the Vulkan objects that later ones reuse.
type batch struct {
	work
	profile *profile // if its commands are timed
	block   *block   // that has its parameters, once they are placed
	waiters int      // on the fence, which must not be reset under them

	pool   vk.CommandPool
	buffer vk.CommandBuffer
	fence  vk.Fence
	info   *vk.SubmitInfo // nil until those three exist
}

var oneTime = vk.CommandBufferBeginInfo{Flags: vk.CommandBufferUsageOneTimeSubmitBit}.Ref()

// submit encodes the batch and hands it to the driver, for which it releases the device's lock. It may be called again
// after it fails.
func (b *batch) submit(d *Device) (err error) {
	if b.info == nil {
		if err := b.create(d); err != nil {
			return err
		}
	}
	if b.block == nil {
		if b.block, err = b.placeParams(d); err != nil {
			return err
		}
	}
	var timestamps vk.QueryPool
	if b.profile != nil {
		if timestamps, err = b.profile.add(d, b.commands); err != nil {
			return err
		}
	}
	unusable := d.unlocked(func() {
		if err = b.encode(d, timestamps); err == nil {
			err = d.check("submit commands", d.vk.QueueSubmit(d.queue.handle, 1, b.info, b.fence))
		}
	})
	if err != nil && b.profile != nil {
		b.profile.dropLast(d)
	}
	return cmp.Or(err, unusable)
}

func (b *batch) create(d *Device) error {
	pool, err := d.newCommandPool()
	if err != nil {
		return err
	}
	if b.buffer, err = d.newCommandBuffer(pool, vk.CommandBufferLevelPrimary); err == nil {
		err = d.check("create a fence", d.vk.CreateFence(d.handle, vk.FenceCreateInfo{}.Ref(), &b.fence))
	}
	if err != nil {
		d.vk.DestroyCommandPool(d.handle, pool)
		return err
	}
	b.pool, b.info = pool, vk.SubmitInfo{CommandBufferCount: 1, PCommandBuffers: &b.buffer}.Ref()
	return nil
}

func (b *batch) encode(d *Device, timestamps vk.QueryPool) error {
	if err := d.check("reset a fence", d.vk.ResetFences(d.handle, 1, &b.fence)); err != nil {
		return err
	}
	if err := d.check("reset commands", d.vk.ResetCommandPool(d.handle, b.pool, 0)); err != nil {
		return err
	}
	if err := d.check("record commands", d.vk.BeginCommandBuffer(b.buffer, oneTime)); err != nil {
		return err
	}
	e := encoder{device: d, buffer: b.buffer}
	if timestamps == 0 {
		e.all(b.commands)
	} else {
		e.timed(b.commands, timestamps)
	}
	if b.hostReads {
		e.barrier(allStages, vk.PipelineStageHostBit, beforeHost)
	}
	return d.check("record commands", d.vk.EndCommandBuffer(b.buffer))
}

func (b *batch) releaseParams(m *memory) {
	if b.block != nil {
		m.give(b.block)
		b.block = nil
	}
}

func (b *batch) destroy(d *Device) {
	if b.info != nil {
		d.vk.DestroyFence(d.handle, b.fence)
		d.vk.DestroyCommandPool(d.handle, b.pool)
	}
}
