package aten_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/with"
)

// These tests use the library as a long-running server does.

var soak = flag.Bool("soak", false, "run the tests of concurrency and leaks at full length")

// effort returns the full count under -soak, and otherwise the quick one.
func effort(quick, full int) int {
	if *soak {
		return full
	}
	return quick
}

const digitsModel = "examples/digits/digits.pt2"

// A server has what its clients share, on one device.
type server struct {
	device string
	model  *pt2.Model
	input  string
	scores []float32                   // of the model for an image of ones
	shared atomic.Pointer[aten.Tensor] // of 99 threes; clients replace and release it
	spare  atomic.Pointer[pt2.Model]   // clients replace and close it
}

func newServer(t *testing.T, device string) *server {
	t.Helper()
	needDevice(t, device)
	v := &server{device: device}
	var err error
	if v.model, err = pt2.Load(t.Context(), digitsModel, pt2.Config{Device: device}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		v.model.Close()
		v.shared.Load().Release()
		if m := v.spare.Load(); m != nil {
			m.Close()
		}
	})
	v.input = v.model.Info().Inputs[0].Name
	s := aten.NewScope()
	defer s.Close()
	if v.scores, err = v.infer(t, s, v.model, 1); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *server) infer(t *testing.T, s *aten.Scope, model *pt2.Model, batch int) ([]float32, error) {
	sizes := []int{batch}
	for _, dim := range model.Info().Inputs[0].Dims[1:] {
		sizes = append(sizes, dim.Min)
	}
	out, err := model.RunIn(t.Context(), s, map[string]*aten.Tensor{v.input: s.Ones(sizes, with.Device(v.device))})
	if err != nil {
		return nil, err
	}
	return aten.ToSlice[float32](s.Select(out[0], 0, batch-1))
}

func (v *server) checkModel(t *testing.T, s *aten.Scope, model *pt2.Model, batch int) error {
	got, err := v.infer(t, s, model, batch)
	if err == nil && !slices.EqualFunc(got, v.scores, func(a, b float32) bool { return max(a-b, b-a) < 1e-4 }) {
		return fmt.Errorf("the model gave %v at batch %d, want %v", got, batch, v.scores)
	}
	return err
}

func checkSum(s *aten.Scope, x *aten.Tensor, want int) error {
	if got := s.Item(s.Sum(x)); s.Err() == nil && got.Float() != float64(want) {
		return fmt.Errorf("got the sum %v, want %d", got, want)
	}
	return s.Err()
}

func except(err, allowed error) error {
	if errors.Is(err, allowed) {
		return nil
	}
	return err
}

// serve does one thing at random, and returns an error unless it went as it must.
func (v *server) serve(t *testing.T, random *rand.Rand) error {
	s := aten.NewScope()
	defer s.Close()
	n, on := 1+random.IntN(3000), with.Device(v.device)
	switch random.IntN(9) {
	case 0:
		return checkSum(s, s.Neg(s.MulScalar(s.Ones([]int{n}, on), -2)), 2*n)
	case 1:
		there := s.To(s.Arange(n, with.DType(aten.Float32)), on)
		return checkSum(s, s.To(there, with.Device("cpu")), n*(n-1)/2)
	case 2:
		_, err := s.Call("aten::index_select", s.Ones([]int{n}, on), 0, s.Full([]int{1}, n, on))
		if !errors.Is(err, aten.ErrIndex) {
			return fmt.Errorf("a bad index gave %w", err)
		}
	case 3:
		return checkSum(s, s.IndexSelect(s.Ones([]int{n}, on), 0, s.Full([]int{7}, n-1, on)), 7)
	case 4:
		v.shared.Swap(s.Keep(s.Full([]int{99}, 3.0, on))).Release()
	case 5:
		if x := v.shared.Load(); x != nil {
			return except(checkSum(s, s.AddScalar(x, 1), 4*99), aten.ErrReleased)
		}
	case 6:
		remove, err := aten.Register("aten::neg", v.device, func(s *aten.Scope, x *aten.Tensor) *aten.Tensor {
			return s.MulScalar(x, -1)
		})
		if err != nil {
			return err
		}
		remove()
	case 7:
		return v.checkModel(t, s, v.model, 1+n%5)
	case 8:
		return v.useSpare(t, s, n%4 == 0)
	}
	return s.Err()
}

func (v *server) useSpare(t *testing.T, s *aten.Scope, replace bool) error {
	if m := v.spare.Load(); m != nil && !replace {
		return except(v.checkModel(t, s, m, 1), pt2.ErrClosed)
	}
	m, err := pt2.Load(t.Context(), digitsModel, pt2.Config{Device: v.device})
	if err != nil {
		return err
	}
	if old := v.spare.Swap(m); old != nil {
		old.Close()
	}
	return nil
}

func TestManyClients(t *testing.T) {
	servers := []*server{newServer(t, "cpu"), newServer(t, "vulkan")}
	var wg sync.WaitGroup
	for client := range 64 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(uint64(client), 0))
			for range effort(12, 1000) {
				v := servers[random.IntN(len(servers))]
				if err := v.serve(t, random); err != nil {
					t.Errorf("on %s: %v", v.device, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// A footprint is what the process holds once its garbage is gone.
type footprint struct{ heap, resident, device, objects, goroutines int }

func measureFootprint(t *testing.T, device string) footprint {
	t.Helper()
	pool, err := aten.Pool(device)
	if err == nil {
		err = aten.Synchronize(device)
	}
	if err != nil {
		t.Fatal(err)
	}
	for range 5 { // pools of Go objects take two collections to empty, and cleanups run after those
		pool.Trim()
		runtime.GC()
	}
	debug.FreeOSMemory()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	f := footprint{heap: int(m.HeapAlloc), device: pool.Stats().Live, goroutines: runtime.NumGoroutine()}
	if driver, err := vulkan.Runtime(pool.Device()); err == nil {
		if err := driver.Trim(); err != nil {
			t.Fatal(err)
		}
		stats := driver.MemoryStats()
		f.device, f.objects = int(stats.Live), stats.Objects
	}
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		var size int
		if _, err := fmt.Sscan(string(statm), &size, &f.resident); err != nil {
			t.Fatal(err)
		}
		f.resident *= os.Getpagesize()
	}
	return f
}

// churn makes a hundred calls, and runs the model.
func (v *server) churn(t *testing.T, elements, batch int, releasing bool) {
	s := aten.NewScope()
	x := s.Ones([]int{elements}, with.Device(v.device))
	for range 100 {
		x = s.AddScalar(x, 1)
	}
	if err := errors.Join(s.Err(), v.checkModel(t, s, v.model, batch)); err != nil {
		t.Fatal(err)
	}
	if releasing {
		s.Close()
	}
}

func TestNothingLeaks(t *testing.T) {
	shapes := effort(4, 300) // which is more than a model keeps plans for
	for _, device := range []string{"cpu", "vulkan"} {
		for _, releasing := range []bool{true, false} {
			t.Run(fmt.Sprint(device, "/releasing=", releasing), func(t *testing.T) {
				v, random := newServer(t, device), rand.New(rand.NewPCG(1, 2))
				work := func(rounds int) {
					for round := range rounds {
						batch := 1 + random.IntN(min(shapes, 20))
						if round%10 == 0 { // large batches are slow on a software driver
							batch = 1 + random.IntN(shapes)
						}
						v.churn(t, 1+random.IntN(5000), batch, releasing)
					}
				}
				for batch := range shapes {
					v.churn(t, 1, 1+batch, releasing)
				}
				work(effort(16, 1000))
				before := measureFootprint(t, device)
				work(effort(30, 10_000))
				after := measureFootprint(t, device)
				t.Logf("from %+v to %+v", before, after)
				// A plan is recorded a second time if its memory has moved.
				const mib = 1 << 20
				if after.heap > before.heap+4*mib || after.device > before.device+4*mib ||
					after.objects > before.objects+32+shapes || after.goroutines > before.goroutines+2 ||
					*soak && after.resident > before.resident+64*mib {
					t.Error("the footprint grew")
				}
			})
		}
	}
}

func TestScopeMemoryLimit(t *testing.T) {
	onBothBackends(t, func(r rig) {
		outside := r.Ones([]int{4096}, with.Device(r.device))
		s := aten.NewScope()
		defer s.Close()
		s.LimitMemory(1000)
		head := s.Narrow(outside, 0, 0, 200)
		for range 10 {
			s.Neg(head).Release()
		}
		kept := s.Neg(head)
		wantError(r.t, errorOf(s.Call("aten::neg", head)), aten.ErrOutOfMemory, "aten::neg", "1000")
		kept.Release()
		if err := checkSum(s, s.Neg(head), -200); err != nil {
			r.t.Error(err)
		}
	})
}
