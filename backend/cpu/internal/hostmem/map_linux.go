package hostmem

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve is what is left of a mapping from which blocks smaller than a huge page are cut, so that they share one.
var reserve struct {
	sync.Mutex
	bytes []byte
}

// mapPages maps n bytes in huge pages, for which one fault and one entry of the processor's table serve 2 MiB.
func mapPages(n int) ([]byte, error) {
	length := n + -n&(unix.Getpagesize()-1)
	if n >= hugePage {
		bytes, err := mapAligned(length)
		return bytes[:min(n, len(bytes))], err
	}
	reserve.Lock()
	defer reserve.Unlock()
	if len(reserve.bytes) < length {
		fresh, err := mapAligned(8 * hugePage)
		if err != nil {
			return nil, err
		}
		if len(reserve.bytes) > 0 {
			unmapPages(reserve.bytes)
		}
		reserve.bytes = fresh
	}
	bytes := reserve.bytes[:n:n]
	reserve.bytes = reserve.bytes[length:]
	return bytes, nil
}

// mapAligned maps whole pages, starting on a huge one.
func mapAligned(n int) ([]byte, error) {
	const access, kind = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANON
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(n+hugePage), access, kind)
	if err != nil {
		return nil, err
	}
	all, head := unsafe.Slice((*byte)(start), n+hugePage), int(-uintptr(start)%hugePage)
	if head > 0 {
		unmapPages(all[:head])
	}
	unmapPages(all[head+n:])
	bytes := all[head:][:n:n]
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // a kernel without them still gives good memory
	return bytes, nil
}

func unmapPages(bytes []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(&bytes[0]), uintptr(len(bytes))) // fails only for what was not mapped
}

func discardPages(bytes []byte) {
	_ = unix.Madvise(bytes, unix.MADV_DONTNEED) // the pages only stay longer if it fails
}
