package tensor

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A Key is the number that stands for a backend's name in device tags and in the dispatch table.
// Keys are small and dense, and a name keeps its key for the life of the process.
type Key uint16

// A Device tags where a tensor lives: a backend, and an index among its devices.
type Device struct {
	Key   Key
	Index uint16
}

// CPU is the host's device, and the zero Device.
var CPU Device

var (
	keyName  = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
	keyMu    sync.Mutex // serializes writers of keyNames
	keyNames atomic.Pointer[[]string]
)

func init() { keyNames.Store(&[]string{"cpu"}) }

// NewKey returns the key of a backend's name, and makes the name known to [ParseDevice].
func NewKey(name string) (Key, error) {
	keyMu.Lock()
	defer keyMu.Unlock()
	names := *keyNames.Load()
	if i := slices.Index(names, name); i >= 0 {
		return Key(i), nil
	}
	if !keyName.MatchString(name) {
		return 0, fmt.Errorf("%w: backend name %q must match %v", ErrDevice, name, keyName)
	}
	if len(names) > math.MaxUint16 {
		return 0, fmt.Errorf("%w: more than %d backend names", ErrDevice, math.MaxUint16)
	}
	names = append(slices.Clip(names), name)
	keyNames.Store(&names)
	return Key(len(names) - 1), nil
}

// String returns the backend's name.
func (k Key) String() string {
	if names := *keyNames.Load(); int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("Key(%d)", uint16(k))
}

// ParseDevice reads a device's name: a backend, then optionally a colon and an index, as in "vulkan:1".
func ParseDevice(name string) (Device, error) {
	backend, suffix, indexed := strings.Cut(name, ":")
	names := *keyNames.Load()
	key := slices.Index(names, backend)
	if key < 0 {
		return Device{}, fmt.Errorf("%w: no backend is named %q (there are %s; import a backend's package to add it)",
			ErrDevice, backend, strings.Join(names, ", "))
	}
	d := Device{Key: Key(key)}
	if indexed {
		index, err := strconv.ParseUint(suffix, 10, 16)
		if err != nil {
			return Device{}, fmt.Errorf("%w: %q has no index after its colon", ErrDevice, name)
		}
		d.Index = uint16(index)
	}
	return d, nil
}

// String returns the name that [ParseDevice] reads. Index 0 is left out.
func (d Device) String() string {
	if d.Index == 0 {
		return d.Key.String()
	}
	return d.Key.String() + ":" + strconv.Itoa(int(d.Index))
}
