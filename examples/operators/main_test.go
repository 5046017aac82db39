package main

import (
	"strings"
	"sync"
	"testing"

	"github.com/aten/aten/internal/vulkantest"
	"github.com/aten/aten/parity"
)

var defineOnce = sync.OnceValue(define)

func check(t *testing.T, device string) {
	const want = `mylib::center tensor([-9.2500, -4.2500, -3.2500, 16.7500])
mylib::snake tensor([ 1.7081,  6.0781,  7.4316, 27.9147])
mylib::collatz tensor([  0,   8,  16, 111], dtype=torch.int32)
`
	if err := defineOnce(); err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	if err := show(&got, device); err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, &got, want)
	}
}

func TestCPU(t *testing.T) { check(t, "cpu") }

func TestVulkan(t *testing.T) {
	vulkantest.Options(t)
	check(t, "vulkan")
	if !testing.Short() {
		// The kit draws calls of a user's operators as it does of ATen's.
		parity.Test(t, "vulkan", parity.Options{Only: []string{"mylib::*"}, Rounds: 8})
	}
}
