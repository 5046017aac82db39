// Package vulkantest decides how tests open Vulkan.
package vulkantest

import (
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/aten/aten/api"
)

// Options returns the options for a test's devices. If ATEN_VULKAN is set they are its settings, and the test fails
// where there is no device. Otherwise they turn validation on if its layer is installed, and such a test is skipped.
func Options(t testing.TB) api.Options {
	t.Helper()
	o, err := options()
	switch {
	case errors.Is(err, api.ErrUnavailable) && os.Getenv("ATEN_VULKAN") == "":
		t.Skip(err)
	case err != nil:
		t.Fatal(err)
	}
	return o
}

// Thorough reports whether ATEN_THOROUGH is set, which asks for the long forms of the random and exhaustive tests.
func Thorough() bool { return os.Getenv("ATEN_THOROUGH") != "" }

var options = sync.OnceValues(func() (api.Options, error) {
	settings := os.Getenv("ATEN_VULKAN")
	o, err := api.ParseOptions("no-cache," + settings)
	if err != nil {
		return o, err
	}
	if settings == "" {
		if _, err := api.List(api.Options{Validate: true}); err == nil {
			return api.Options{Validate: true}, nil
		}
	}
	_, err = api.List(o)
	return o, err
})
