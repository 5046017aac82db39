package api_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aten/aten/api"
	"github.com/aten/aten/internal/vulkantest"
)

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

func TestQuietDeviceGivesMemoryBack(t *testing.T) {
	options := vulkantest.Options(t)
	options.ValidateShaders = false // with which nothing is cached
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

func TestAllocationsOfTheDriverAreCounted(t *testing.T) {
	d := open(t, nil)
	d.Info().Limits.Allocations = 2
	const size = 4 << 20 // a whole allocation
	first, _ := must(d.Alloc(size)), must(d.Alloc(size))
	_, err := d.Alloc(size)
	check(t, err, api.ErrOutOfMemory)
	d.Free(first)
	_, err = d.Alloc(1) // which is of another pool
	check(t, err, nil)
}

// Were each small block to get an allocation of its own, the driver would soon allow no more.
func TestBlocksShareAllocationsWhenMemoryIsShort(t *testing.T) {
	var tries atomic.Int32
	d := open(t, func(o *api.Options) {
		o.ValidateShaders = false
		o.Intercept = func(command string, _ bool) api.Fault {
			if command == "vkCreateBuffer" && tries.Add(1)%2 == 1 {
				return api.FaultDeviceMemory
			}
			return api.NoFault
		}
	})
	for range 100 {
		must(d.Alloc(1))
	}
	if stats := d.MemoryStats(); stats.Chunks != 1 {
		t.Errorf("got %+v", stats)
	}
}

func TestObjectsAreCounted(t *testing.T) {
	d := open(t, nil)
	before := d.MemoryStats().Objects
	must(d.Alloc(1))
	if made := d.MemoryStats().Objects - before; made != 2 {
		t.Errorf("a buffer and its memory count as %d", made)
	}
	check(t, cmp.Or(exercise(d, 1), d.Close()), nil)
	if left := d.MemoryStats().Objects; left != 0 {
		t.Errorf("%d objects are left", left)
	}
}
