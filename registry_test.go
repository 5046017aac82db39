package aten_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/internal/casetest"
)

func builtIn() []*aten.Operator {
	var ops []*aten.Operator
	for _, op := range aten.Operators() {
		if strings.HasPrefix(op.Name(), "aten::") {
			ops = append(ops, op)
		}
	}
	return ops
}

func TestEverySchemaParses(t *testing.T) {
	for _, op := range builtIn() {
		if s, err := dispatch.ParseSchema(op.Schema().String()); err != nil || s.FullName() != op.Name() {
			t.Errorf("%s: its schema parses as %v, %v", op, s, err)
		}
	}
}

func TestEveryOperatorIsNativeOnEveryBackend(t *testing.T) {
	for _, key := range backend.Keys() {
		for _, op := range builtIn() {
			if route := op.Route(key); len(route) == 0 || route[0].Slot > dispatch.Composite {
				t.Errorf("%s has no kernel for %v", op, key)
			}
		}
	}
}

func TestEveryOperatorHasATypedMethod(t *testing.T) {
	if methods, ops := reflect.TypeFor[*aten.Scope]().NumMethod(), len(builtIn()); methods < ops {
		t.Errorf("a Scope has %d methods for %d operators; run go generate", methods, ops)
	}
}

func TestEveryOperatorHasARecordedCall(t *testing.T) {
	tested := map[string]bool{
		// PyTorch has no CPU kernel to record. TestConvolutionOverrideable compares it with aten::convolution.
		"aten::convolution_overrideable": true,
	}
	for _, c := range casetest.Own(t) {
		tested[c.Op] = tested[c.Op] || c.Error == ""
	}
	for _, op := range builtIn() {
		if !tested[op.Name()] {
			t.Errorf("%s has no call in ops/testdata", op)
		}
	}
}

func TestConvolutionOverrideable(t *testing.T) {
	onBothBackends(t, func(r rig) {
		x, weight, one := of(r, []float32{1, 2, 3, 4}, 1, 1, 4), of(r, []float32{1, -2}, 1, 1, 2), []int{1}
		want[float32](r, r.Convolution(x, weight, nil, one, one, one, false, []int{0}, 1), -2, -3, -4, -5, 4)
		want[float32](r, r.ConvolutionOverrideable(x, weight, nil, one, one, one, false, []int{0}, 1),
			-2, -3, -4, -5, 4)
	})
}

func TestSchemasArePyTorchs(t *testing.T) {
	table, err := os.ReadFile(casetest.Shared(t, "conformance/ops.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		op, err := aten.Lookup(fields[1])
		if err != nil {
			t.Error(err)
			continue
		}
		if want := strings.ReplaceAll(fields[3], "1.0000000000000001e-05", "1e-05"); op.Schema().String() != want {
			t.Errorf("got  %v\nwant %v", op.Schema(), want)
		}
	}
}

func TestRecordedCallsOnVulkan(t *testing.T) {
	needDevice(t, "vulkan")
	cases := casetest.Own(t)
	if testing.Short() {
		cases = casetest.Sample(cases, 1)[:100]
	}
	casetest.Run(t, "vulkan", cases)
}

// Each program takes a software driver some 30 ms to compile, so this is a sample. make conformance runs every case.
func TestConformanceOnVulkan(t *testing.T) {
	needDevice(t, "vulkan")
	casetest.Run(t, "vulkan", casetest.Sample(casetest.Conformance(t), 3))
}
