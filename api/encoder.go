package api

import (
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

const (
	allStages = vk.PipelineStageComputeShaderBit | vk.PipelineStageTransferBit
	allWrites = vk.AccessShaderWriteBit | vk.AccessTransferWriteBit
	allReads  = vk.AccessShaderReadBit | vk.AccessTransferReadBit
)

var (
	afterShaders = vk.MemoryBarrier{
		SrcAccessMask: vk.AccessShaderWriteBit, DstAccessMask: vk.AccessShaderReadBit | vk.AccessShaderWriteBit,
	}.Ref()
	afterAll   = vk.MemoryBarrier{SrcAccessMask: allWrites, DstAccessMask: allReads | allWrites}.Ref()
	beforeHost = vk.MemoryBarrier{SrcAccessMask: allWrites, DstAccessMask: vk.AccessHostReadBit}.Ref()
)

// encoder writes commands to a command buffer.
type encoder struct {
	device *Device
	buffer vk.CommandBuffer
	bound  *Pipeline
}

func (e *encoder) barrier(from, to vk.PipelineStageFlags, memory *vk.MemoryBarrier) {
	e.device.vk.CmdPipelineBarrier(e.buffer, from, to, 0, 1, memory, 0, nil, 0, nil)
}

func (e *encoder) wait(b barrier) {
	switch b {
	case computeBarrier:
		e.barrier(vk.PipelineStageComputeShaderBit, vk.PipelineStageComputeShaderBit, afterShaders)
	case fullBarrier:
		e.barrier(allStages, allStages, afterAll)
	}
}

func (e *encoder) run(c *command) {
	table := e.device.vk
	switch {
	case c.pipeline != nil:
		words := c.pushed
		if e.bound == nil { // before maintenance4, all that a shader declares must have been set
			words = e.device.pipelines.pushWords
		}
		if c.pipeline != e.bound {
			table.CmdBindPipeline(e.buffer, vk.PipelineBindPointCompute, c.pipeline.handle)
			e.bound = c.pipeline
		}
		table.CmdPushConstants(e.buffer, e.device.pipelines.layout, vk.ShaderStageComputeBit, 0, 4*words,
			unsafe.Pointer(&c.push))
		table.CmdDispatch(e.buffer, c.groups[0], c.groups[1], c.groups[2])
	case c.recorded != 0:
		table.CmdExecuteCommands(e.buffer, 1, &c.recorded)
		e.bound = nil
	default:
		region := &vk.BufferCopy{SrcOffset: c.src.offset, DstOffset: c.dst.offset, Size: c.size}
		table.CmdCopyBuffer(e.buffer, c.src.buffer, c.dst.buffer, 1, region)
	}
}

func (e *encoder) all(commands []command) {
	for i := range commands {
		e.wait(commands[i].before)
		e.run(&commands[i])
	}
}

func (d *Device) newCommandPool() (pool vk.CommandPool, err error) {
	info := vk.CommandPoolCreateInfo{QueueFamilyIndex: d.adapter.family}.Ref()
	if err := d.check("create a command pool", d.vk.CreateCommandPool(d.handle, info, &pool)); err != nil {
		return 0, err
	}
	return pool, nil
}

func (d *Device) newCommandBuffer(pool vk.CommandPool, level vk.CommandBufferLevel) (vk.CommandBuffer, error) {
	var buffer vk.CommandBuffer
	info := vk.CommandBufferAllocateInfo{CommandPool: pool, Level: level, CommandBufferCount: 1}.Ref()
	err := d.check("create a command buffer", d.vk.AllocateCommandBuffers(d.handle, info, &buffer))
	return buffer, err
}
