package tensor

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

// heap is a device of a fixed capacity.
type heap struct {
	capacity int64
	used     atomic.Int64
}

func (h *heap) Alloc(n int) (Block, error) {
	if h.used.Add(int64(n)) > h.capacity {
		h.used.Add(int64(-n))
		return nil, ErrOutOfMemory
	}
	return &HostBlock{make([]byte, n)}, nil
}

func (h *heap) Free(b Block) { h.used.Add(int64(-b.Len())) }

func (*heap) Upload(dst Block, offset int, src []byte) error {
	copy(dst.(*HostBlock).Bytes[offset:], src)
	return nil
}

func (*heap) Download(dst []byte, src Block, offset int) error {
	copy(dst, src.(*HostBlock).Bytes[offset:])
	return nil
}

func (h *heap) Copy(dst Block, dstOffset int, src Block, srcOffset, n int) error {
	return h.Upload(dst, dstOffset, src.(*HostBlock).Bytes[srcOffset:][:n])
}

func testPool(capacity int64) *Pool { return NewPool(CPU, &heap{capacity: capacity}) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestSizeClasses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		n := random.IntN(2 << random.IntN(60))
		class, size := sizeClass(n)
		again, same := sizeClass(size)
		if size < n || size > n+n/classSteps+minBlock || again != class || same != size {
			t.Fatalf("%d bytes get class %d of %d, which gets class %d of %d", n, class, size, again, same)
		}
	}
}

func TestReleasedBlocksAreReused(t *testing.T) {
	p := testPool(1 << 20)
	for range 100 {
		must(p.Empty(Float32, []int{1000}, nil)).Release()
	}
	if s := p.Stats(); s.Allocs != 1 || s.Live != 0 || s.Idle != 4096 {
		t.Errorf("got %+v, want one idle block", s)
	}
	p.tick()
	p.tick()
	if s := p.Stats(); s.Idle != 0 || p.memory.(*heap).used.Load() != 0 {
		t.Errorf("got %+v after two idle periods, want nothing", s)
	}
}

func TestViewsOutliveTheirBase(t *testing.T) {
	p := testPool(1 << 20)
	x := must(p.FromBytes(Uint8, []byte{1, 2, 3}, []int{3}))
	view := must(x.View([]int{1}, []int{1}, 2))
	x.Release()
	x.Release()
	must(p.FromBytes(Uint8, []byte{7, 7, 7}, []int{3})).Release()
	if _, err := x.At(0); !errors.Is(err, ErrReleased) {
		t.Errorf("reading a released tensor gave %v", err)
	}
	if got := must(view.At(0)); got.Int() != 3 {
		t.Errorf("the view holds %v, want 3", got)
	}
	if view.Release(); p.Stats().Live != 0 {
		t.Errorf("%d bytes are live after the last release", p.Stats().Live)
	}
}

func TestViewsFollowAResize(t *testing.T) {
	x := must(testPool(1<<20).FromBytes(Uint8, []byte{1, 2, 3}, []int{3}))
	view := must(x.Alias())
	if err := errors.Join(x.Resize([]int{999}, []int{1}, 0), x.WriteStorage([]byte{9}, 0)); err != nil {
		t.Fatal(err)
	}
	if got := view.String(); got != "tensor([9, 2, 3], dtype=torch.uint8)" {
		t.Errorf("the view is %s", got)
	}
}

func TestForgottenTensorsAreCollected(t *testing.T) {
	p := testPool(1 << 20)
	for range 64 {
		if _, err := p.Empty(Uint8, []int{1 << 18}, nil); err != nil {
			t.Fatal(err)
		}
	}
	if p.Stats().Leaks == 0 {
		t.Error("no leak was counted")
	}
}

func TestLimit(t *testing.T) {
	p := testPool(1 << 20)
	p.SetLimit(4096)
	x := must(p.Empty(Uint8, []int{4096}, nil))
	if _, err := p.Empty(Uint8, []int{1}, nil); !errors.Is(err, ErrOutOfMemory) {
		t.Errorf("got %v past the limit", err)
	}
	x.Release()
	must(p.Empty(Uint8, []int{1}, nil))
}

func TestWrappedMemoryIsNeverPooled(t *testing.T) {
	p := testPool(1 << 20)
	x := must(p.Wrap(&HostBlock{make([]byte, 64)}, Float32, []int{16}, nil))
	if err := x.Resize([]int{17}, []int{1}, 0); !errors.Is(err, ErrShape) {
		t.Errorf("growing borrowed memory gave %v", err)
	}
	if x.Release(); p.Stats() != (PoolStats{}) {
		t.Errorf("got %+v, want an untouched pool", p.Stats())
	}
}

func TestReleaseBesideARead(t *testing.T) {
	p := testPool(1 << 20)
	for i := range 2000 {
		data := bytes.Repeat([]byte{byte(i)}, 64)
		x := must(p.FromBytes(Uint8, data, []int{64}))
		var wg sync.WaitGroup
		wg.Go(func() {
			x.Release()
			must(p.FromBytes(Uint8, bytes.Repeat([]byte{byte(i + 1)}, 64), []int{64})).Release()
		})
		got := make([]byte, 64)
		if err := x.ReadStorage(got, 0); !errors.Is(err, ErrReleased) && !bytes.Equal(got, data) {
			t.Fatalf("read %v, %v", got, err)
		}
		wg.Wait()
	}
}
