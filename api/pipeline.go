package api

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

// Pipeline is a kernel that is built, or being built, for one device. It lasts until the device is closed.
type Pipeline struct {
	device *Device
	name   string
	done   chan struct{} // closed once handle or err is set
	handle vk.Pipeline
	err    error
}

// Ready reports whether Wait would return at once.
func (p *Pipeline) Ready() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits until the pipeline is built, and returns the reason if it could not be.
func (p *Pipeline) Wait() error {
	if !p.Ready() {
		<-p.done
	}
	return p.err
}

type pipelineKey struct {
	shader       *Shader
	constants    string
	subgroupSize uint32
}

// pipelines builds and keeps a device's pipelines.
type pipelines struct {
	device    *Device
	layout    vk.PipelineLayout
	pushWords uint32 // that the layout has room for
	disk      diskCache
	slots     chan struct{} // one for each build under way

	mu    sync.RWMutex
	built map[pipelineKey]*Pipeline
}

func (ps *pipelines) init(d *Device, cacheDir string) error {
	ps.device, ps.built, ps.slots = d, map[pipelineKey]*Pipeline{}, make(chan struct{}, runtime.GOMAXPROCS(0))
	ps.pushWords = uint32(pushHeader + d.adapter.Limits.Push)
	info := vk.PipelineLayoutCreateInfo{
		PushConstantRangeCount: 1,
		PPushConstantRanges:    &vk.PushConstantRange{StageFlags: vk.ShaderStageComputeBit, Size: 4 * ps.pushWords},
	}.Ref()
	if err := d.check("create a layout", d.vk.CreatePipelineLayout(d.handle, info, &ps.layout)); err != nil {
		ps.layout = 0 // a failed command may leave anything there
		return err
	}
	return ps.disk.open(d, cacheDir)
}

// Pipeline returns the pipeline of a kernel, and does not wait for it. The first call for a kernel starts a build, in
// parallel with any others; later ones allocate nothing. A build that failed is tried again by the next call.
// It fails with [ErrUnsupported] if the kernel needs a feature that the device lacks, or is past one of its limits.
func (d *Device) Pipeline(k Kernel) *Pipeline {
	ps := &d.pipelines
	key := pipelineKey{k.Shader, view(k.Constants), k.SubgroupSize}
	ps.mu.RLock()
	p := ps.built[key]
	ps.mu.RUnlock()
	if p != nil {
		return p
	}
	return ps.start(k.Shader, slices.Clone(k.Constants), k.SubgroupSize)
}

// view returns a string that shares the memory of words.
func view(words []uint32) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

func (ps *pipelines) start(shader *Shader, constants []uint32, subgroupSize uint32) *Pipeline {
	d, key := ps.device, pipelineKey{shader, view(constants), subgroupSize}
	p := &Pipeline{device: d, done: make(chan struct{})}
	if shader == nil {
		p.err = errorf(ErrInvalid, "kernel has no shader")
	} else {
		p.name, p.err = shader.name, d.enter()
	}
	if p.err != nil {
		close(p.done)
		return p
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if other := ps.built[key]; other != nil {
		d.users.Done()
		return other
	}
	ps.built[key] = p
	go func() {
		defer d.users.Done()
		ps.slots <- struct{}{}
		p.handle, p.err = ps.build(Kernel{shader, constants, subgroupSize})
		<-ps.slots
		if p.err != nil {
			ps.mu.Lock()
			delete(ps.built, key)
			ps.mu.Unlock()
		}
		close(p.done)
	}()
	return p
}

func (ps *pipelines) build(k Kernel) (vk.Pipeline, error) {
	d := ps.device
	if err := k.fits(d.adapter); err != nil {
		return 0, err
	}
	stage := vk.PipelineShaderStageCreateInfo{
		Stage: vk.ShaderStageComputeBit, PName: vk.CString("main"), PSpecializationInfo: specialization(k.Constants),
	}.Ref()
	if size := k.SubgroupSize; size != 0 {
		stage.Flags = vk.PipelineShaderStageCreateRequireFullSubgroupsBit
		vk.Chain(&stage.PNext, vk.PipelineShaderStageRequiredSubgroupSizeCreateInfo{RequiredSubgroupSize: size}.Ref())
	}
	code, action := k.Shader.codeFor(d.adapter), "build shader "+k.Shader.name
	module := vk.ShaderModuleCreateInfo{CodeSize: uintptr(4 * len(code)), PCode: &code[0]}.Ref()
	if err := d.check(action, d.vk.CreateShaderModule(d.handle, module, &stage.Module)); err != nil {
		return 0, err
	}
	defer d.vk.DestroyShaderModule(d.handle, stage.Module)
	var handle vk.Pipeline
	info := vk.ComputePipelineCreateInfo{Stage: *stage, Layout: ps.layout}.Ref()
	if err := d.check(action, d.vk.CreateComputePipelines(d.handle, ps.disk.handle, 1, info, &handle)); err != nil {
		return 0, err
	}
	ps.disk.changed()
	return handle, nil
}

func specialization(constants []uint32) *vk.SpecializationInfo {
	if len(constants) == 0 {
		return nil
	}
	entries := make([]vk.SpecializationMapEntry, len(constants))
	for i := range entries {
		entries[i] = vk.SpecializationMapEntry{ConstantID: uint32(i), Offset: uint32(4 * i), Size: 4}
	}
	return &vk.SpecializationInfo{
		MapEntryCount: uint32(len(entries)), PMapEntries: &entries[0],
		DataSize: uintptr(4 * len(constants)), PData: unsafe.Pointer(&constants[0]),
	}
}

// destroy runs once no build does.
func (ps *pipelines) destroy() {
	d := ps.device
	ps.disk.close()
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, p := range ps.built {
		d.vk.DestroyPipeline(d.handle, p.handle)
	}
	clear(ps.built)
	if ps.layout != 0 {
		d.vk.DestroyPipelineLayout(d.handle, ps.layout)
	}
}
