// Package vk binds the Vulkan commands that package api uses, without cgo. Names are Vulkan's, less their prefix,
// and allocation callbacks are left out.
package vk

//go:generate go run ../../../codegen/vkgen

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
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
}

// Hook is called before each command. Where the command can fail, a result other than Success is returned in
// place of running it.
type Hook func(command string, fallible bool) Result

// Table holds the addresses of commands. Its methods are the commands.
type Table struct {
	procs [len(commands)]uintptr
	hook  Hook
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
	return (&Table{hook: hook}).with(globalLevel, instanceResolver(0)), nil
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
	}
	return fmt.Sprintf("VkResult %d", int32(r))
}
