package api_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/internal/vulkantest"
)

// A saboteur fails one call of a command, and counts the Vulkan objects that exist.
type saboteur struct {
	mu      sync.Mutex
	fault   api.Fault
	target  string
	skip    int // calls of the target that succeed first
	calls   map[string]int
	objects map[string]int
}

func (s *saboteur) intercept(command string, fallible bool) api.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fallible {
		if s.calls[command]++; command == s.target && s.calls[command] == s.skip+1 {
			return s.fault
		}
	}
	kind := strings.NewReplacer("AllocateMemory", "CreateMemory", "FreeMemory", "DestroyMemory",
		"ComputePipelines", "Pipeline").Replace(command)
	if object, ok := strings.CutPrefix(kind, "vkCreate"); ok {
		s.objects[object]++
	} else if object, ok := strings.CutPrefix(kind, "vkDestroy"); ok {
		s.objects[object]--
	}
	return api.NoFault
}

// run opens a device and uses it twice. One use may fail with want; a later one only if the device is lost.
func (s *saboteur) run(t *testing.T, o api.Options, want error) {
	s.calls, s.objects = map[string]int{}, map[string]int{}
	o.Intercept, o.NonCoherent = s.intercept, true
	defer func() {
		for object, n := range s.objects {
			if n != 0 {
				t.Errorf("failing %s %d: %d of %s are left", s.target, s.skip, n, object)
			}
		}
	}()
	d, err := api.Open(0, o)
	if err == nil {
		if err = exercise(d, 1); d.Lost() {
			check(t, exercise(d, 2), api.ErrDeviceLost)
		} else if again := exercise(d, 2); err != nil {
			check(t, again, nil)
		} else {
			err = again
		}
		check(t, d.Close(), nil)
	}
	if err != nil && !errors.Is(err, want) {
		t.Errorf("failing %s %d: got %v, want %v", s.target, s.skip, err, want)
	}
}

// TestFaults fails calls of each command in turn: every call with ATEN_THOROUGH set, and otherwise one of them.
func TestFaults(t *testing.T) {
	o := vulkantest.Options(t)
	thorough := vulkantest.Thorough()
	o.Validate = o.Validate && thorough // loading the layer takes most of the time
	var census saboteur
	census.run(t, o, nil)
	faults := []struct {
		fault api.Fault
		want  error
	}{
		{api.FaultDeviceMemory, api.ErrOutOfMemory}, {api.FaultDeviceLost, api.ErrDeviceLost},
		{api.FaultHostMemory, api.ErrOutOfMemory}, {api.FaultUnknown, api.ErrDriver},
	}
	for command, calls := range census.calls {
		if testing.Short() && len(command)%4 != 0 {
			continue
		}
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			for skip := range calls {
				for i, f := range faults {
					if thorough || skip == calls/4 && i == len(command)%2 {
						(&saboteur{fault: f.fault, target: command, skip: skip}).run(t, o, f.want)
					}
				}
			}
		})
	}
}
