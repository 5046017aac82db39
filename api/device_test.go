package api_test

import (
	"bytes"
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aten/aten/api"
)

func TestWeakDevices(t *testing.T) {
	d := open(t, func(o *api.Options) { o.MinimumLimits, o.NonCoherent, o.Disable = true, true, ^api.Features(0) })
	check(t, exercise(d, 1), nil)
	if info := d.Info(); info.Features != 0 || info.Limits.Invocations != 128 {
		t.Errorf("got %+v", info)
	}
	check(t, d.StartProfile(), api.ErrUnsupported)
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
		"no such device": {failure(api.Open(99, api.Options{})), api.ErrNoDevice},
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
