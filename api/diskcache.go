package api

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/aten/aten/api/internal/vk"
	"github.com/aten/aten/internal/wholefile"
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
	saved  [sha256.Size]byte // the digest in the file, as last read or written
}

func (c *diskCache) open(d *Device, dir string) error {
	c.device = d
	if dir == "" {
		return nil
	}
	id := &d.adapter.core
	c.path = filepath.Join(dir,
		fmt.Sprintf("vulkan-%x-%x-%x-%x.cache", id.VendorID, id.DeviceID, id.DriverVersion, id.PipelineCacheUUID))
	data, digest := readVerified(c.path)
	if data != nil && c.create(data) == nil { // a driver should ignore data that it cannot use, but some refuse them
		c.saved = digest
		return nil
	}
	return c.create(nil)
}

func (c *diskCache) create(data []byte) error {
	d := c.device
	info := vk.PipelineCacheCreateInfo{
		InitialDataSize: uintptr(len(data)), PInitialData: unsafe.Pointer(unsafe.SliceData(data)),
	}.Ref()
	err := d.check("create a pipeline cache", d.vk.CreatePipelineCache(d.handle, info, &c.handle))
	if err != nil {
		c.handle = 0 // a failed command may leave anything there
	}
	return err
}

// readVerified returns the data in a cache file and their digest, or no data if there is anything wrong with it.
func readVerified(path string) (data []byte, digest [sha256.Size]byte) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxCacheSize {
		return nil, digest
	}
	file, err := os.ReadFile(path)
	if err != nil || len(file) <= sha256.Size {
		return nil, digest
	}
	data = file[sha256.Size:]
	if digest = sha256.Sum256(data); !bytes.HasPrefix(file, digest[:]) {
		return nil, digest
	}
	return data, digest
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
	digest := sha256.Sum256(data)
	if digest == c.saved {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	err := wholefile.Write(c.path, func(w io.Writer) error {
		_, err := w.Write(append(digest[:], data...))
		return err
	})
	if err == nil {
		c.saved = digest
	}
	return err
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
