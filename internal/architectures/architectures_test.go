package architectures

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/safetensors"
)

// tolerance is relative to an element's size plus the root mean square of its tensor.
const tolerance = 2e-4

// TestArchitectures runs on the device in $ATEN_DEVICE, or on the CPU, with no fallback.
func TestArchitectures(t *testing.T) {
	root := os.Getenv("ATEN_ARCHITECTURES")
	if root == "" {
		t.Skip("run make architectures, which exports the models")
	}
	archives, err := filepath.Glob(filepath.Join(root, "*", "model.pt2"))
	if err != nil || archives == nil {
		t.Fatalf("no models in %s: %v", root, err)
	}
	for _, archive := range archives {
		folder := filepath.Dir(archive)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			model, err := pt2.Load(t.Context(), archive, pt2.Config{Device: cmp.Or(os.Getenv("ATEN_DEVICE"), "cpu")})
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			inputs, err := filepath.Glob(filepath.Join(folder, "input_*"))
			if err != nil || inputs == nil {
				t.Fatalf("no inputs: %v", err)
			}
			for _, input := range inputs {
				output := filepath.Join(folder, strings.Replace(filepath.Base(input), "input", "output", 1))
				check(t, model, read(t, input), read(t, output))
			}
		})
	}
}

func read(t *testing.T, path string) map[string]*aten.Tensor {
	t.Helper()
	tensors, err := safetensors.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, x := range tensors {
		t.Cleanup(x.Release)
	}
	return tensors
}

func check(t *testing.T, model *pt2.Model, inputs, expected map[string]*aten.Tensor) {
	t.Helper()
	s := aten.NewScope()
	defer s.Close()
	s.ForbidFallback()
	outputs, err := model.RunIn(t.Context(), s, inputs)
	if err != nil {
		t.Fatal(err)
	}
	if len(outputs) != len(expected) {
		t.Fatalf("got %d outputs, want %d", len(outputs), len(expected))
	}
	for k, got := range outputs {
		want := expected[strconv.Itoa(k)]
		if got.DType() != want.DType() || !slices.Equal(got.Sizes(), want.Sizes()) {
			t.Fatalf("output %d is %v%v, want %v%v", k, got.DType(), got.Sizes(), want.DType(), want.Sizes())
		}
		gots, wants := values(t, got), values(t, want)
		scale := rootMeanSquare(wants)
		for i, w := range wants {
			if gots[i] != w && !(math.Abs(gots[i]-w) <= tolerance*(scale+math.Abs(w)) && !math.IsInf(w, 0)) {
				t.Fatalf("output %d, of scale %.3g, has %.7g at %d, want %.7g", k, scale, gots[i], i, w)
			}
		}
	}
}

func values(t *testing.T, x *aten.Tensor) []float64 {
	t.Helper()
	data, err := aten.ToBytes(x)
	if err != nil {
		t.Fatal(err)
	}
	all := make([]float64, x.Numel())
	for i := range all {
		all[i] = x.DType().Load(data, i).Float()
	}
	return all
}

// rootMeanSquare leaves out the huge values with which models mask scores.
func rootMeanSquare(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		if math.Abs(v) < 1e30 {
			sum += v * v
		}
	}
	return math.Sqrt(sum / float64(max(len(values), 1)))
}
