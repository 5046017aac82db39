package api_test

import (
	"cmp"
	"testing"

	"github.com/aten/aten/api"
)

func TestProfile(t *testing.T) {
	d := open(t, nil)
	if !d.Info().Features.Has(api.Timestamps) {
		t.Skip("the device has no timestamps")
	}
	check(t, cmp.Or(d.StartProfile(), exercise(d, 1)), nil)
	shaders := 0
	for _, timing := range must(d.StopProfile()) {
		if timing.Name == "scale" && timing.Duration > 0 {
			shaders++
		}
	}
	if shaders != 135 {
		t.Errorf("timed %d shaders, want 135", shaders)
	}
}
