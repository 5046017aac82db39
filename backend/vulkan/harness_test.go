package vulkan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/tensor"
)

var shared struct {
	sync.Mutex
	device *Device
}

// testDevice returns a copy, which the test may tune, of a device that tests share so that they share its pipelines.
func testDevice(t testing.TB) *Device {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.device == nil {
		shared.device = openWith(t, func(*api.Options) {})
	}
	return new(*shared.device)
}

// openWith opens a device with changed options. The test closes it.
func openWith(t testing.TB, change func(*api.Options)) *Device {
	t.Helper()
	options := vulkantest.Options(t)
	change(&options)
	d, err := Open(0, options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// rounds says how many random cases a test draws: a few of the usual number with -short, and many times it if
// ATEN_THOROUGH is set.
func rounds(usual int) int {
	switch {
	case vulkantest.Thorough():
		return 20 * usual
	case testing.Short():
		return ceilDiv(usual, 8)
	}
	return usual
}

// A tolerance says whether a float result is close enough. Nil asks for equal bits, or two NaNs.
type tolerance func(got, want float64) bool

func within(relative, absolute float64) tolerance {
	return func(got, want float64) bool { return math.Abs(got-want) <= absolute+relative*math.Abs(want) }
}

func operandsOf(job backend.Job) []*backend.Operand {
	read, written := job.Operands(nil, nil)
	return slices.DeleteFunc(append(read, written...), func(o *backend.Operand) bool { return o.Block == nil })
}

// mirror copies the host's blocks to a device, each once.
type mirror struct {
	t      testing.TB
	device *Device
	blocks map[tensor.Block]tensor.Block
}

func newMirror(t testing.TB, d *Device) *mirror {
	return &mirror{t, d, map[tensor.Block]tensor.Block{}}
}

func (m *mirror) job(host backend.Job) backend.Job {
	m.t.Helper()
	job := backend.Clone(host)
	for _, o := range operandsOf(job) {
		if m.blocks[o.Block] == nil {
			b, err := m.device.Alloc(o.Block.Len())
			if err == nil {
				err = m.device.Upload(b, 0, o.Block.(*tensor.HostBlock).Bytes)
			}
			if err != nil {
				m.t.Fatal(err)
			}
			m.blocks[o.Block] = b
		}
		o.Block = m.blocks[o.Block]
	}
	return job
}

func (m *mirror) free() {
	for _, b := range m.blocks {
		m.device.Free(b)
	}
}

// compare checks the whole of each block of a job against the host's.
func (m *mirror) compare(host backend.Job, near tolerance) {
	m.t.Helper()
	for k, o := range operandsOf(host) {
		wants := o.Block.(*tensor.HostBlock).Bytes
		gots := make([]byte, len(wants))
		if err := m.device.Download(gots, m.blocks[o.Block], 0); err != nil {
			m.t.Fatal(err)
		}
		if slices.Equal(gots, wants) {
			continue
		}
		for i := range len(wants) / o.DType.Size() {
			got, want := o.DType.Load(gots, i), o.DType.Load(wants, i)
			g, w := got.Float(), want.Float()
			if got != want && (!o.DType.IsFloat() || (g == g || w == w) && (near == nil || g != w && !near(g, w))) {
				m.t.Fatalf("operand %d, position %d: got %v, want %v\n%s", k, i, got, want, describe(host, i-o.Offset))
			}
		}
	}
}

// describe lists a job's operands, each with its element at a position if it has one.
func describe(job backend.Job, position int) string {
	text := fmt.Sprintf("%T", job)
	for _, o := range operandsOf(job) {
		text += fmt.Sprintf("\n%v %v strides %v offset %d", o.DType, o.Sizes, o.Strides, o.Offset)
		if i := o.Offset + position; i >= 0 && i < o.Block.Len()/o.DType.Size() {
			text += fmt.Sprint(" there ", o.DType.Load(o.Block.(*tensor.HostBlock).Bytes, i))
		}
	}
	return text
}

// agree runs a job, whose blocks are the host's, on the CPU and on d, and compares all of every block.
func agree(t testing.TB, d *Device, job backend.Job, near tolerance) {
	t.Helper()
	m := newMirror(t, d)
	defer m.free()
	got := backend.Run(d, m.job(job))
	if errors.Is(got, backend.ErrDeclined) && !d.computes(tensor.Float64) {
		return
	}
	if want := backend.Run(new(cpu.Device), job); !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v\n%s", got, want, describe(job, 0))
	} else if want == nil {
		m.compare(job, near)
	}
}

// variedDevice returns a device tuned, by turns, as it is and so that small jobs take the paths of large ones.
func variedDevice(t testing.TB, seed int) *Device {
	d := testDevice(t)
	switch seed % 4 {
	case 1:
		d.maxItems = 1 << 13
	case 3:
		d.busy, d.tileWords, d.unrolled = 1, 2048, max(d.unrolled, 12)
	case 2:
		d.busy, d.maxSteps = 1<<16, 4
	}
	return d
}

// forSeeds runs a random test for each of a number of seeds.
func forSeeds(t *testing.T, usual int, test func(t *testing.T, d *Device, r drawer)) {
	for seed := range rounds(usual) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, variedDevice(t, seed), newDrawer(seed))
		})
	}
}

// agreeIfTaken is agree, for a job that either device may leave to shared code.
func agreeIfTaken(t *testing.T, d *Device, r drawer, job backend.Job, near tolerance) {
	t.Helper()
	if r.IntN(3) == 0 {
		plain := *d.info
		plain.Features &^= api.SubgroupSizeControl
		d.info = &plain
	}
	m := newMirror(t, d)
	defer m.free()
	mirrored := m.job(job)
	err := errors.Join(backend.Run(d, mirrored), backend.Run(new(cpu.Device), job))
	if errors.Is(err, backend.ErrDeclined) {
		t.Skip("declined")
	} else if err != nil {
		t.Fatal(err)
	}
	m.compare(job, near)
}
