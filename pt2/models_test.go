package pt2_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/safetensors"
	"github.com/aten/aten/with"
)

// A folder has model.pt2, tolerance.json, and pairs of input_K.safetensors and output_K.safetensors.
type folder string

func folders(tb testing.TB, root string) []folder {
	tb.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "*", "tolerance.json"))
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no models in %s: %v", root, err)
	}
	var list []folder
	for _, path := range paths {
		list = append(list, folder(filepath.Dir(path)))
	}
	return list
}

// fullSize returns the folder of full-size models that ATEN_MODELS names.
func fullSize(tb testing.TB) string {
	root := os.Getenv("ATEN_MODELS")
	if root == "" {
		tb.Skip("ATEN_MODELS does not name a folder of full-size models")
	}
	return root
}

// testDevice returns the device for the models that are not in the repository.
func testDevice() string { return cmp.Or(os.Getenv("ATEN_DEVICE"), "cpu") }

func (f folder) name() string    { return filepath.Base(string(f)) }
func (f folder) archive() string { return filepath.Join(string(f), "model.pt2") }

func (f folder) load(tb testing.TB, config pt2.Config) *pt2.Model {
	tb.Helper()
	m, err := pt2.Load(tb.Context(), f.archive(), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(m.Close)
	return m
}

func (f folder) cases() int {
	inputs, _ := filepath.Glob(filepath.Join(string(f), "input_*.safetensors"))
	return len(inputs)
}

// tensors reads the inputs or the outputs of a case.
func (f folder) tensors(tb testing.TB, kind string, k int) map[string]*aten.Tensor {
	tb.Helper()
	tensors, err := safetensors.ReadFile(filepath.Join(string(f), fmt.Sprintf("%s_%d.safetensors", kind, k)))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		for _, t := range tensors {
			t.Release()
		}
	})
	return tensors
}

type tolerance struct{ Atol, Rtol float64 }

func (f folder) tolerance(tb testing.TB) (tol tolerance) {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(string(f), "tolerance.json"))
	if err == nil {
		err = json.Unmarshal(text, &tol)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return tol
}

func (tol tolerance) compare(got []*aten.Tensor, want map[string]*aten.Tensor) error {
	s := aten.NewScope()
	defer s.Close()
	for i, g := range got {
		w := want[strconv.Itoa(i)]
		if g.DType() != w.DType() || !slices.Equal(g.Sizes(), w.Sizes()) {
			return fmt.Errorf("output %d is %v%v, want %v%v", i, g.DType(), g.Sizes(), w.DType(), w.Sizes())
		}
		if g == nil {
			continue
		}
		var values [2][]float64
		for k, t := range []*aten.Tensor{g, w} {
			var err error
			wide := s.ToCopy(s.ToCopy(t, with.Device("cpu")), with.DType(aten.Float64))
			if values[k], err = aten.ToSlice[float64](wide); err != nil {
				return err
			}
		}
		for at, x := range values[0] {
			if y := values[1][at]; x != y && !(g.DType().IsFloat() && math.Abs(x-y) <= tol.Atol+tol.Rtol*math.Abs(y)) {
				return fmt.Errorf("output %d has %v at %d, want %v", i, x, at, y)
			}
		}
	}
	if len(got) < len(want) {
		return fmt.Errorf("got %d outputs, want %d", len(got), len(want))
	}
	return nil
}

// check runs the cases in order, in a new session and with no fallback. A mode makes the model run call by call.
func (f folder) check(t *testing.T, m *pt2.Model, tol tolerance, callByCall bool) {
	t.Helper()
	session, err := m.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	s := aten.NewScope()
	defer s.Close()
	defer session.Close()
	s.ForbidFallback()
	if callByCall {
		s.Use((*dispatch.Call).Proceed)
	}
	for k := range f.cases() {
		got, err := session.RunIn(t.Context(), s, f.tensors(t, "input", k))
		if err == nil {
			err = tol.compare(got, f.tensors(t, "output", k))
		}
		if err != nil {
			t.Errorf("input %d, call by call %v: %v", k, callByCall, err)
		}
	}
}

// checkModels runs each model from a plan, then call by call, which needs the packed weights back, then from the plan.
func checkModels(t *testing.T, root, device string) {
	for _, f := range folders(t, root) {
		t.Run(f.name(), func(t *testing.T) {
			m, tol := f.load(t, pt2.Config{Device: device}), f.tolerance(t)
			f.check(t, m, tol, false)
			if device == "cpu" {
				f.check(t, m, tol, true)
			}
			f.check(t, m, tol, false)
		})
	}
}

func TestOwnModels(t *testing.T) { checkModels(t, "testdata", "cpu") }

func TestOwnModelsOnVulkan(t *testing.T) {
	if testing.Short() {
		t.Skip("building pipelines takes long")
	}
	vulkantest.Options(t)
	checkModels(t, "testdata", "vulkan")
}

func TestTinyModels(t *testing.T) { checkModels(t, casetest.Shared(t, "models/tiny"), testDevice()) }

func TestFullSizeModels(t *testing.T) { checkModels(t, fullSize(t), testDevice()) }
