package api

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
)

const (
	saveDelay    = time.Second // after a build, so that one write covers a burst of them
	maxCacheSize = 128 << 20   // past this the cache starts afresh
)

// diskCache is the driver's pipeline cache and its file: the data, after their SHA-256. Drivers crash on damaged data,
// hence the digest. The file is replaced by renaming, so processes that share it each read a whole one.
type diskCache struct {
	device *Device
	handle vk.PipelineCache
	path   string // empty when nothing is kept
	dirty  atomic.Bool
	saving sync.Mutex
}

func (c *diskCache) open(d *Device, dir string) error {
	c.device = d
	if dir == "" {
		return nil
	}
	id := &d.adapter.core
	c.path = filepath.Join(dir,
		fmt.Sprintf("vulkan-%x-%x-%x-%x.cache", id.VendorID, id.DeviceID, id.DriverVersion, id.PipelineCacheUUID))
	data := readVerified(c.path)
	info := vk.PipelineCacheCreateInfo{
		InitialDataSize: uintptr(len(data)), PInitialData: unsafe.Pointer(unsafe.SliceData(data)),
	}.Ref()
	return d.check("create a pipeline cache", d.vk.CreatePipelineCache(d.handle, info, &c.handle))
}

// readVerified returns the data in a cache file, or nil if there is anything wrong with it.
func readVerified(path string) []byte {
	if info, err := os.Stat(path); err != nil || info.Size() > maxCacheSize {
		return nil
	}
	file, err := os.ReadFile(path)
	if err != nil || len(file) <= sha256.Size {
		return nil
	}
	data := file[sha256.Size:]
	if sum := sha256.Sum256(data); !bytes.HasPrefix(file, sum[:]) {
		return nil
	}
	return data
}

// changed notes that a pipeline was built.
func (c *diskCache) changed() {
	if c.path != "" && !c.dirty.Swap(true) {
		time.AfterFunc(saveDelay, func() { _ = c.device.SavePipelines() }) // failing to save costs only time
	}
}

// SavePipelines writes the pipelines built so far to [Options.CacheDir]. The device does so by itself soon after a
// build and when closed, so only a program that is about to exit has need of this.
func (d *Device) SavePipelines() error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.users.Done()
	return d.pipelines.disk.save()
}

func (c *diskCache) save() error {
	c.saving.Lock()
	defer c.saving.Unlock()
	if !c.dirty.Swap(false) {
		return nil
	}
	d := c.device
	data, r := vk.List(0, func(count *uint32, data *byte) vk.Result {
		size := uintptr(*count)
		r := d.vk.GetPipelineCacheData(d.handle, c.handle, &size, unsafe.Pointer(data))
		*count = uint32(size)
		return r
	})
	if err := d.check("read the pipeline cache", r); err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	return replaceFile(c.path, append(sum[:], data...))
}

func replaceFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

func (c *diskCache) close() {
	if c.handle == 0 {
		return
	}
	if !c.device.Lost() {
		_ = c.save() // failing to save costs only time
	}
	c.device.vk.DestroyPipelineCache(c.device.handle, c.handle)
}
