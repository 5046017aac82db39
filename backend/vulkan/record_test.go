package vulkan

import (
	"errors"
	"testing"
	"time"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

// chain returns jobs that pass in through the two halves of an arena, scan it, and store it in out. They fail if in
// holds a 9.
func chain(in, arena, out backend.Operand) []backend.Job {
	var b expr.Builder
	x := b.Input(tensor.Int32).Load()
	b.Store(x.Check(x.Ne(x.Const(9)), expr.ErrValue), tensor.Int32)
	checked := b.Program()
	b = expr.Builder{}
	x = b.Input(tensor.Int32).Load()
	b.Store(x.Add(x), tensor.Int32)

	halves := [2]backend.Operand{arena, arena}
	for i := range halves {
		halves[i].Sizes, halves[i].Offset = in.Sizes, arena.Offset+i*in.Sizes[1]
	}
	step := func(p *expr.Program, from, to backend.Operand) backend.Job {
		return &backend.Pointwise{Map: backend.Map{Program: p, In: []backend.Operand{from}}, Out: []backend.Operand{to}}
	}
	jobs := []backend.Job{step(checked, in, halves[0])}
	for i := range 6 {
		jobs = append(jobs, step(b.Program(), halves[i%2], halves[1-i%2]))
	}
	return append(jobs, &backend.Scan{In: halves[0], Out: halves[1]}, step(b.Program(), halves[1], out))
}

func TestRecording(t *testing.T) {
	d, r, sizes := testDevice(t), newDrawer(0), []int{1, 20000}
	m := newMirror(t, d)
	defer m.free()
	fresh := func(n int) backend.Operand { return r.operand(tensor.Int32, []int{1, n * sizes[1]}, dense, r.whole) }
	in, arena, out := fresh(1), fresh(2), fresh(1)
	recording, err := d.Record(chain(in, arena, out), []tensor.Block{in.Block, arena.Block, out.Block})
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()

	arenas := []backend.Operand{arena}
	for run := range 4 * maxTakes {
		if run >= 2 { // by when a take has been reused
			in, out = fresh(1), fresh(1)
			arenas = append(arenas, fresh(2))
			arena = pick(r, arenas...)
		}
		var want error
		if run == 5 {
			want = expr.ErrValue
			tensor.Int32.Store(in.Block.(*tensor.HostBlock).Bytes, 1000, tensor.IntScalar(9))
		}
		jobs := chain(in, arena, out)
		for _, job := range jobs {
			m.job(job)
		}
		err := recording.Run([]tensor.Block{m.blocks[in.Block], m.blocks[arena.Block], m.blocks[out.Block]})
		if !errors.Is(err, want) {
			t.Fatalf("run %d: got error %v, want %v", run, err, want)
		} else if err != nil {
			continue
		}
		for _, job := range jobs {
			if err := backend.Run(new(cpu.Device), job); err != nil {
				t.Fatal(err)
			}
		}
		m.compare(jobs[len(jobs)-1], nil)
	}
}

func TestRecordingDropsTakesThatAreNoLongerUsed(t *testing.T) {
	d, r := testDevice(t), newDrawer(0)
	m := newMirror(t, d)
	defer m.free()
	fresh := func(n int) backend.Operand { return r.operand(tensor.Int32, []int{1, n}, dense, r.whole) }
	in, arenas, out := fresh(10), []backend.Operand{fresh(20), fresh(20)}, fresh(10)
	recorded, err := d.Record(chain(in, arenas[0], out), []tensor.Block{in.Block, arenas[0].Block, out.Block})
	if err != nil {
		t.Fatal(err)
	}
	defer recorded.Close()
	takesAfter := func(arena backend.Operand) []*take {
		for _, job := range chain(in, arena, out) {
			m.job(job)
		}
		blocks := []tensor.Block{m.blocks[in.Block], m.blocks[arena.Block], m.blocks[out.Block]}
		if err := recorded.Run(blocks); err != nil {
			t.Fatal(err)
		}
		return recorded.(*recording).takes
	}
	takesAfter(arenas[0])[0].used = time.Now().Add(time.Hour) // however slowly this test runs
	takes := takesAfter(arenas[1])
	if len(takes) != 2 {
		t.Fatalf("two arenas in turn have %d takes", len(takes))
	}
	takes[1].used = time.Now().Add(-2 * staleAfter)
	if takes := takesAfter(arenas[1]); len(takes) != 1 {
		t.Errorf("%d takes are left", len(takes))
	}
}

func TestRecordDeclines(t *testing.T) {
	r := newDrawer(0)
	var b expr.Builder
	b.Store(b.Input(tensor.Float64).Load().Exp(), tensor.Float64)
	x := []backend.Operand{r.operand(tensor.Float64, []int{3}, dense, r.whole)}
	job := &backend.Pointwise{Map: backend.Map{Program: b.Program(), In: x}, Out: x}
	_, err := testDevice(t).Record([]backend.Job{job}, []tensor.Block{x[0].Block})
	if !errors.Is(err, backend.ErrDeclined) {
		t.Fatalf("got %v", err)
	}
}
