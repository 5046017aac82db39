package api

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/aten/aten/api/internal/vk"
)

// Options configures [Open]. The zero value uses all that the device offers and keeps nothing on disk.
type Options struct {
	// CacheDir is the folder in which built pipelines are kept between runs. Processes may share it, and any
	// trouble with it costs only time.
	CacheDir string

	// Present enables the extensions that [Device.NewSwapchain] needs, where they are offered.
	Present bool

	// Validate turns on Khronos's validation layer, with its synchronization checks. Its messages come back as
	// [ErrValidation] from the next call that waits for the device. Features newer than the layer are switched off.
	Validate bool
	// ValidateShaders adds the layer's GPU-assisted checks, such as of device addresses, for whose sake every
	// allocation is then a buffer of its own. It implies Validate.
	ValidateShaders bool

	// Disable switches features off, MinimumLimits lowers the limits to those that Vulkan guarantees, and
	// NonCoherent treats all mapped memory as needing flushes. They let a strong device stand in for a weak one.
	Disable       Features
	MinimumLimits bool
	NonCoherent   bool

	// Intercept, if set, is called before every Vulkan command, from any goroutine. If the command is fallible
	// and the result is not NoFault, the command is not run and fails in that way.
	Intercept func(command string, fallible bool) Fault
}

// Fault is a failure that [Options.Intercept] can inject.
type Fault int32

// The faults.
const (
	NoFault           = Fault(vk.Success)
	FaultHostMemory   = Fault(vk.ErrorOutOfHostMemory)
	FaultDeviceMemory = Fault(vk.ErrorOutOfDeviceMemory)
	FaultDeviceLost   = Fault(vk.ErrorDeviceLost)
	FaultUnknown      = Fault(vk.ErrorUnknown)
)

// ParseOptions reads a comma-separated list of settings: validate, validate-shaders, minimum-limits, non-coherent,
// cache=DIR, no-cache, and no-FEATURE for any of the names that [Features.String] gives. Unless the list says
// otherwise, the cache is the folder aten in [os.UserCacheDir].
func ParseOptions(list string) (Options, error) {
	var o Options
	if dir, err := os.UserCacheDir(); err == nil {
		o.CacheDir = filepath.Join(dir, "aten")
	}
	switches := map[string]*bool{
		"validate": &o.Validate, "validate-shaders": &o.ValidateShaders,
		"minimum-limits": &o.MinimumLimits, "non-coherent": &o.NonCoherent,
	}
	for setting := range strings.SplitSeq(list, ",") {
		setting = strings.TrimSpace(setting)
		dir, isCache := strings.CutPrefix(setting, "cache=")
		name, isOff := strings.CutPrefix(setting, "no-")
		switch {
		case setting == "":
		case switches[setting] != nil:
			*switches[setting] = true
		case isCache:
			o.CacheDir = dir
		case setting == "no-cache":
			o.CacheDir = ""
		case isOff && featureNamed(name) != 0:
			o.Disable |= featureNamed(name)
		default:
			return Options{}, errorf(ErrInvalid, "unknown setting %q: want validate, validate-shaders, "+
				"minimum-limits, non-coherent, cache=DIR, no-cache, or no- and one of: %v", setting, ^Features(0))
		}
	}
	return o, nil
}
