package vulkan

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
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

// A drawer makes operands in the host's memory.
type drawer struct{ *rand.Rand }

func newDrawer(seed int) drawer { return drawer{rand.New(rand.NewPCG(uint64(seed), 1))} }

func pick[T any](r drawer, choices ...T) T { return choices[r.IntN(len(choices))] }

// A layout is a way to lay out an operand.
type layout int

const (
	dense     layout = iota
	shifted          // dense, at an odd offset
	padded           // with gaps after each dimension
	permuted         // dense, in another order
	stepped          // every other element
	broadcast        // with some strides zero; only for inputs
)

func (r drawer) outputLayout() layout {
	return pick(r, dense, dense, dense, shifted, padded, permuted, stepped)
}
func (r drawer) inputLayout() layout {
	return pick(r, r.outputLayout(), r.outputLayout(), permuted, broadcast)
}

// operand returns an operand in a block that has a margin on each side, and that is filled by value.
func (r drawer) operand(dtype tensor.DType, sizes []int, l layout, value func() tensor.Scalar) backend.Operand {
	const margin = 32
	o := backend.Operand{DType: dtype, Offset: margin, Sizes: slices.Clone(sizes), Strides: make([]int, len(sizes))}
	order := r.Perm(len(sizes))
	if l != permuted {
		slices.Sort(order)
	}
	n := 1 + flag(l == stepped)
	for _, dim := range slices.Backward(order) {
		if l != broadcast || r.IntN(2) == 0 {
			o.Strides[dim] = n
			n = n*sizes[dim] + flag(l == padded)*pick(r, 0, 1, 16)
		}
	}
	o.Offset += flag(l == shifted)
	data := make([]byte, (n+2*margin+1)*dtype.Size())
	for i := range len(data) / dtype.Size() {
		dtype.Store(data, i, value())
	}
	o.Block = &tensor.HostBlock{Bytes: data}
	return o
}

// whole draws small whole numbers, of which sums are exact in any order.
func (r drawer) whole() tensor.Scalar { return tensor.IntScalar(int64(r.IntN(7) - 3)) }

func (r drawer) normal() tensor.Scalar { return tensor.FloatScalar(r.NormFloat64()) }

// sizes draws a shape of that rank with about n elements.
func (r drawer) sizes(rank, n int) []int {
	sizes := make([]int, rank)
	for i, dim := range r.Perm(rank) {
		size := max(int(math.Pow(float64(n), min((0.3+1.4*r.Float64())/float64(rank-i), 1))), 1)
		if i == rank-1 {
			size = n
		}
		if r.IntN(2) == 0 && size > 16 {
			size &^= 15
		}
		sizes[dim], n = size, max(n/size, 1)
	}
	return sizes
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
