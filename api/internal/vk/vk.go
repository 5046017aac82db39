// Package vk binds the Vulkan commands that package api uses, without cgo. Names are Vulkan's, less their prefix,
// and allocation callbacks are left out.
//
// As with the structures of package syscall, arguments may point to Go memory that holds Go pointers. All of it is on
// the heap, where nothing moves, and is kept alive until the command returns. Vulkan holds on to none of it.
package vk

//go:generate go run ../../../codegen/vkgen

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Bool is VkBool32.
type Bool uint32

// The values of Bool.
const (
	False Bool = iota
	True
)

// command indexes commands.
type command int

// level says what a command needs for its address to be found.
type level int

const (
	globalLevel level = iota
	instanceLevel
	deviceLevel
)

type commandInfo struct {
	name     string
	level    level
	fallible bool
	objects  int64 // 1 if it makes an object of a device, and -1 if it destroys the one that is its second argument
}

// Hook is called before each command. Where the command can fail, a result other than Success is returned in
// place of running it.
type Hook func(command string, fallible bool) Result

// Table holds the addresses of commands. Its methods are the commands.
type Table struct {
	procs   [len(commands)]uintptr
	level   level // the last whose commands were looked for
	hook    Hook
	objects *atomic.Int64
}

// Objects returns how many objects of a device have been made through t, and not yet destroyed.
func (t *Table) Objects() int { return int(t.objects.Load()) }

// Complete returns an error if a core command was looked for and not found. Calling such a one would panic.
func (t *Table) Complete() error {
	for i, c := range commands {
		extension := strings.HasSuffix(c.name, "KHR") || strings.HasSuffix(c.name, "EXT") ||
			strings.HasSuffix(c.name, "NV")
		if t.procs[i] == 0 && c.level <= t.level && !extension {
			return fmt.Errorf("%s is missing", c.name)
		}
	}
	return nil
}

var getInstanceProcAddr = sync.OnceValues(func() (uintptr, error) {
	if unsafe.Sizeof(uintptr(0)) != 8 {
		return 0, errors.New("a 64-bit processor is required")
	}
	return loaderSymbol("vkGetInstanceProcAddr")
})

// Load opens the system's Vulkan loader and returns the commands that need no instance. The hook may be nil.
func Load(hook Hook) (*Table, error) {
	if _, err := getInstanceProcAddr(); err != nil {
		return nil, err
	}
	t := (&Table{hook: hook}).with(globalLevel, instanceResolver(0))
	if err := t.Complete(); err != nil {
		return nil, fmt.Errorf("the loader is too old: %w", err)
	}
	return t, nil
}

// ForInstance returns a copy of t that also has the commands of an instance.
func (t *Table) ForInstance(instance Instance) *Table {
	return t.with(instanceLevel, instanceResolver(instance))
}

// ForDevice returns a copy of t that also has the commands of a device.
func (t *Table) ForDevice(device Device) *Table {
	return t.with(deviceLevel, func(name *byte) uintptr { return t.GetDeviceProcAddr(device, name) })
}

func instanceResolver(instance Instance) func(name *byte) uintptr {
	lookup, _ := getInstanceProcAddr() // Load has seen it succeed
	return func(name *byte) uintptr {
		proc, _, _ := purego.SyscallN(lookup, uintptr(instance), uintptr(unsafe.Pointer(name)))
		return proc
	}
}

func (t *Table) with(l level, resolve func(name *byte) uintptr) *Table {
	extended := *t
	extended.level, extended.objects = l, new(atomic.Int64)
	for i, c := range commands {
		if c.level == l {
			extended.procs[i] = resolve(CString(c.name))
		}
	}
	return &extended
}

// frame holds the arguments of one call. Frames are pooled, because SyscallN makes its arguments escape.
type frame struct {
	n     int
	words [10]uintptr
	alive [10]unsafe.Pointer // keeps what the words point to on the heap, where it does not move, until the call ends
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func newFrame() *frame { return frames.Get().(*frame) }

func (f *frame) word(w uintptr) {
	f.words[f.n] = w
	f.n++
}

func (f *frame) pointer(p unsafe.Pointer) {
	f.alive[f.n] = p
	f.word(uintptr(p))
}

// call runs every command.
func (t *Table) call(c command, f *frame) uintptr {
	injected := Success
	if t.hook != nil {
		injected = t.hook(commands[c].name, commands[c].fallible)
	}
	result := uintptr(injected)
	if injected == Success || !commands[c].fallible {
		result, _, _ = purego.SyscallN(t.procs[c], f.words[:f.n]...)
	}
	if n := commands[c].objects; n > 0 && Result(result) == Success || n < 0 && f.words[1] != 0 {
		t.objects.Add(n)
	}
	*f = frame{}
	frames.Put(f)
	return result
}

// CString returns s with a terminating zero.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// CStrings returns an array of zero-terminated strings, or nil for none.
func CStrings(list []string) **byte {
	var pointers []*byte
	for _, s := range list {
		pointers = append(pointers, CString(s))
	}
	return unsafe.SliceData(pointers)
}

// GoString returns the zero-terminated string in a fixed array.
func GoString(array []byte) string {
	text, _, _ := bytes.Cut(array, []byte{0})
	return string(text)
}

// GoStringAt returns the zero-terminated string at p.
func GoStringAt(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// Chain inserts the structure next into a pNext chain, after the structure whose PNext field is link.
func Chain[T any](link *unsafe.Pointer, next *T) *T {
	type header struct {
		sType uint32
		pNext unsafe.Pointer
	}
	(*header)(unsafe.Pointer(next)).pNext = *link
	*link = unsafe.Pointer(next)
	return next
}

// List runs a command that follows Vulkan's protocol of asking for a count and then for the items, each of which
// starts as a copy of blank.
func List[T any](blank T, command func(count *uint32, items *T) Result) ([]T, Result) {
	for {
		var count uint32
		if r := command(&count, nil); r != Success || count == 0 {
			return nil, r
		}
		items := make([]T, count)
		for i := range items {
			items[i] = blank
		}
		if r := command(&count, &items[0]); r != Incomplete {
			return items[:count], r
		}
	}
}

// String describes the result.
func (r Result) String() string {
	switch r {
	case ErrorOutOfHostMemory:
		return "out of host memory"
	case ErrorOutOfDeviceMemory:
		return "out of device memory"
	case ErrorInitializationFailed:
		return "initialization failed"
	case ErrorDeviceLost:
		return "device lost"
	case ErrorIncompatibleDriver:
		return "no compatible driver"
	case ErrorSurfaceLostKHR:
		return "the window is gone"
	}
	return fmt.Sprintf("VkResult %d", int32(r))
}
