package aten_test

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A rig is a scope on one device, whose first error fails the test.
type rig struct {
	*aten.Scope
	t      *testing.T
	device string
}

// needDevice skips the test if the device is absent, unless ATEN_VULKAN asks for it.
func needDevice(t *testing.T, device string) {
	t.Helper()
	if _, err := aten.Pool(device); err != nil && os.Getenv("ATEN_VULKAN") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, device string) rig {
	t.Helper()
	needDevice(t, device)
	r := rig{aten.NewScope(), t, device}
	t.Cleanup(func() {
		if r.Close(); r.Err() != nil {
			t.Error(r.Err())
		}
	})
	return r
}

func onBothBackends(t *testing.T, test func(rig)) {
	for _, device := range []string{"cpu", "vulkan"} {
		t.Run(device, func(t *testing.T) {
			r := newRig(t, device)
			r.ForbidFallback()
			test(r)
		})
	}
}

func of[T tensor.Element](r rig, values []T, sizes ...int) *aten.Tensor {
	return r.To(r.Adopt(aten.FromSlice(values, sizes...)), with.Device(r.device))
}

func elements[T tensor.Element](r rig, x *aten.Tensor) []T {
	r.t.Helper()
	got, err := aten.ToSlice[T](x)
	if err != nil {
		r.t.Fatal(errors.Join(r.Err(), err))
	}
	return got
}

// want checks x's elements exactly. NaN equals NaN.
func want[T tensor.Element](r rig, x *aten.Tensor, values ...T) {
	r.t.Helper()
	same := func(a, b T) bool { return a == b || a != a && b != b }
	if got := elements[T](r, x); !slices.EqualFunc(got, values, same) {
		r.t.Errorf("got %v, want %v", got, values)
	}
}

// wantError checks that a call fails with cause, and that the message has each of the words.
func wantError(t *testing.T, err, cause error, words ...string) {
	t.Helper()
	if !errors.Is(err, cause) {
		t.Fatalf("got error %v, want %v", err, cause)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
}

func errorOf(_ []aten.Value, err error) error { return err }

var nan, inf = float32(math.NaN()), float32(math.Inf(1))
