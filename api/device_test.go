package api_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aten/aten/api"
	"github.com/aten/aten/internal/vulkantest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

var (
	scaleFile = must(os.ReadFile("testdata/spirv/scale.spv.gz"))
	scaleCode = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(scaleFile)))))
	scale     = must(api.NewShader("scale", scaleCode))
)

func open(t testing.TB, change func(*api.Options)) *api.Device {
	t.Helper()
	o := vulkantest.Options(t)
	if change != nil {
		change(&o)
	}
	d, err := api.Open(0, o)
	check(t, err, nil)
	t.Cleanup(func() { check(t, d.Close(), nil) })
	return d
}

// scaleJob sets each word of to to that of from, times factor, plus addend.
func scaleJob(d *api.Device, to, from api.Range, factor, addend uint32) *api.Job {
	return &api.Job{
		Pipeline: d.Pipeline(api.Kernel{Shader: scale, Constants: []uint32{factor}}),
		Groups:   api.Grid((to.Size/4 + 63) / 64),
		Push:     api.Words{}.Uint64(to.Address).Uint64(from.Address).Uint32(uint32(to.Size / 4)),
		Params:   api.Words{addend},
		Reads:    []api.Range{from}, Writes: []api.Range{to},
	}
}

type zeroAt int64

func (z zeroAt) Error() string { return fmt.Sprint("zero at ", int64(z)) }

func checked(job *api.Job) *api.Job {
	job.Check = func(s api.Status) error { return zeroAt(s.Value) }
	return job
}

var errWrong = errors.New("wrong result")

// exercise uses every kind of call, and checks the result. It frees all that it makes.
func exercise(d *api.Device, seed uint32) error {
	const n = 1000
	memory, err := d.Alloc(8 * n)
	if err != nil {
		return err
	}
	defer d.Free(memory)
	x, y := memory.Slice(0, 4*n), memory.Slice(4*n, 4*n)
	var data []byte
	for i := range uint32(n) {
		data = binary.LittleEndian.AppendUint32(data, seed+i+1)
	}
	sequence := d.NewSequence()
	defer sequence.Close()
	steps := []func() error{
		func() error { return d.Write(x, data) },
		func() error { return d.Dispatch(checked(scaleJob(d, y, x, 2, 1))) },
		func() error { return d.Copy(x, y) },
		func() error { return sequence.Dispatch(scaleJob(d, y, x, 2, 0)) },
		func() error { return sequence.Dispatch(checked(scaleJob(d, x, y, 2, 3))) },
		sequence.Finish, sequence.Run, sequence.Run,
	}
	for range 130 { // enough for batches that are submitted in the background
		steps = append(steps, func() error { return d.Dispatch(scaleJob(d, x, x, 1, 1)) })
	}
	for _, step := range append(steps, func() error { return d.Read(data, x) }) {
		if err := step(); err != nil {
			return err
		}
	}
	for i := range uint32(n) {
		if got, want := binary.LittleEndian.Uint32(data[4*i:]), ((2*(seed+i+1)+1)*4+3)*4+3+130; got != want {
			return fmt.Errorf("%w: word %d is %d, want %d", errWrong, i, got, want)
		}
	}
	return nil
}

func TestWeakDevices(t *testing.T) {
	d := open(t, func(o *api.Options) { o.MinimumLimits, o.NonCoherent, o.Disable = true, true, ^api.Features(0) })
	check(t, exercise(d, 1), nil)
	if info := d.Info(); info.Features != 0 || info.Limits.Invocations != 128 {
		t.Errorf("got %+v", info)
	}
	check(t, d.StartProfile(), api.ErrUnsupported)
	check(t, d.Pipeline(api.Kernel{Shader: scale, SubgroupSize: 32}).Wait(), api.ErrUnsupported)

	needy := slices.Concat(scaleCode[:20], []byte{17, 0, 2, 0, 10, 0, 0, 0}, scaleCode[20:]) // OpCapability Float64
	err := d.Pipeline(api.Kernel{Shader: must(api.NewShader("needy", needy))}).Wait()
	if check(t, err, api.ErrUnsupported); !strings.Contains(err.Error(), "float64") {
		t.Errorf("%q does not name the feature", err)
	}
}

func TestGoroutinesShareADevice(t *testing.T) {
	d := open(t, nil)
	var wg sync.WaitGroup
	for g := range uint32(16) {
		wg.Go(func() {
			x := must(d.Alloc(4 * 64))
			defer d.Free(x)
			data := bytes.Repeat([]byte{1}, int(x.Size))
			clear(data[4*g:][:4])
			for i := range uint32(3) {
				if err := cmp.Or(exercise(d, g<<8+i), d.Write(x, data)); err != nil {
					t.Error(err)
				}
				if err := d.Dispatch(checked(scaleJob(d, x, x, 2, 1))); !errors.Is(err, zeroAt(g)) {
					t.Errorf("goroutine %d got %v", g, err)
				}
			}
		})
	}
	wg.Wait()
	if check(t, d.Trim(), nil); d.MemoryStats().Reserved != 0 {
		t.Errorf("left over: %+v", d.MemoryStats())
	}
}

func TestClosingBesideCalls(t *testing.T) {
	d := open(t, nil)
	var wg sync.WaitGroup
	var rounds atomic.Int32
	for range 4 {
		wg.Go(func() {
			var err error
			for err == nil {
				if err = exercise(d, 1); rounds.Add(1) == 6 {
					err = cmp.Or(err, d.Close())
				}
			}
			if !errors.Is(err, api.ErrClosed) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestLargeTransfers(t *testing.T) {
	d := open(t, nil)
	want := make([]byte, 17<<20+3)
	must(rand.NewChaCha8([32]byte{}).Read(want))
	memory, got := must(d.Alloc(int64(len(want))+1)).Slice(1, int64(len(want))), make([]byte, len(want))
	for range 6 {
		check(t, d.Write(memory, want), nil)
	}
	if check(t, d.Read(got, memory), nil); !bytes.Equal(got, want) {
		t.Error("the data changed")
	}
	if stats := d.MemoryStats(); stats.Reserved-stats.Live > 100<<20 {
		t.Errorf("staging is not bounded: %+v", stats)
	}
}

func TestBadArguments(t *testing.T) {
	d := open(t, nil)
	x := must(d.Alloc(256))
	changed := func(change func(*api.Job)) error {
		job := scaleJob(d, x, x, 2, 0)
		change(job)
		return d.Dispatch(job)
	}
	failure := func(_ any, err error) error { return err }
	for name, c := range map[string]struct{ got, want error }{
		"negative size":  {failure(d.Alloc(-1)), api.ErrInvalid},
		"vast size":      {failure(d.Alloc(1 << 62)), api.ErrOutOfMemory},
		"no such device": {failure(api.Open(99, api.Options{})), api.ErrUnavailable},
		"not SPIR-V":     {failure(api.NewShader("", []byte("#version 460 void main()"))), api.ErrInvalid},
		"cut SPIR-V":     {failure(api.NewShader("", scaleCode[:24])), api.ErrInvalid},
		"setting":        {failure(api.ParseOptions("no-such")), api.ErrInvalid},
		"no profile":     {failure(d.StopProfile()), api.ErrInvalid},
		"stray range":    {d.Write(api.Range{Address: 8, Size: 1}, []byte{0}), api.ErrInvalid},
		"sizes differ":   {d.Read(nil, x), api.ErrInvalid},
		"overlap":        {d.Copy(x.Slice(0, 8), x.Slice(4, 8)), api.ErrInvalid},
		"unfinished":     {d.NewSequence().Run(), api.ErrInvalid},
		"no shader":      {d.Pipeline(api.Kernel{}).Wait(), api.ErrInvalid},
		"no pipeline":    {changed(func(j *api.Job) { j.Pipeline = nil }), api.ErrInvalid},
		"long push":      {changed(func(j *api.Job) { j.Push = make(api.Words, 100) }), api.ErrInvalid},
		"many groups":    {changed(func(j *api.Job) { j.Groups[2] = 1<<32 - 1 }), api.ErrUnsupported},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	check(t, exercise(d, 1), nil)
}

func TestProfile(t *testing.T) {
	d := open(t, nil)
	if !d.Info().Features.Has(api.Timestamps) {
		t.Skip("the device has no timestamps")
	}
	check(t, cmp.Or(d.StartProfile(), exercise(d, 1)), nil)
	shaders := 0
	for _, timing := range must(d.StopProfile()) {
		if timing.Name == "scale" && timing.Duration > 0 {
			shaders++
		}
	}
	if shaders != 135 {
		t.Errorf("timed %d shaders, want 135", shaders)
	}
}

func TestPipelineCacheSurvivesTrouble(t *testing.T) {
	dir := t.TempDir()
	run := func(dir string) {
		d := open(t, func(o *api.Options) { o.CacheDir = dir })
		check(t, cmp.Or(exercise(d, 1), d.Close()), nil)
	}
	run(dir)
	files := must(filepath.Glob(filepath.Join(dir, "*")))
	if len(files) != 1 {
		t.Fatalf("the cache is %v", files)
	}
	damaged := must(os.ReadFile(files[0]))
	damaged[len(damaged)-1]++
	check(t, os.WriteFile(files[0], damaged, 0o600), nil)
	if run(dir); bytes.Equal(must(os.ReadFile(files[0])), damaged) {
		t.Error("the damaged cache was not replaced")
	}
	run(dir)
	run(filepath.Join(files[0], "cannot be a folder"))
}

func TestQuietDeviceGivesMemoryBack(t *testing.T) {
	options := vulkantest.Options(t)
	synctest.Test(t, func(t *testing.T) {
		d := must(api.Open(0, options))
		check(t, exercise(d, 1), nil)
		cached := d.MemoryStats().Reserved
		time.Sleep(time.Minute)
		if stats := d.MemoryStats(); cached == 0 || stats.Reserved != 0 {
			t.Errorf("%d bytes were cached, and a minute later: %+v", cached, stats)
		}
		check(t, d.Close(), nil)
	})
}
