package main

import (
	"strings"
	"testing"

	"github.com/aten/aten"
)

func TestMaskedFill(t *testing.T) {
	for _, device := range aten.Devices() {
		got, err := maskedFill(device.Name)
		switch {
		case device.Err != nil:
			if err == nil {
				t.Errorf("%s cannot be opened, and gave %s", device.Name, got)
			}
		case device.Name != "meta" && !strings.HasPrefix(got, "tensor([[-1.,  2.],\n        [-1.,  4.]]"):
			t.Errorf("%s gave %s, %v", device.Name, got, err)
		}
	}
}
