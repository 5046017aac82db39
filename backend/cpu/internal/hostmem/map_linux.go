package hostmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// mapPages maps n bytes. If they fill a huge page they start on one, so that one fault serves 2 MiB.
func mapPages(n int) ([]byte, error) {
	length, slack := uintptr(n), uintptr(0)
	if n >= hugePage {
		page := uintptr(unix.Getpagesize())
		length, slack = (length+page-1)&-page, hugePage
	}
	start, err := unix.MmapPtr(-1, 0, nil, length+slack, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	if slack == 0 {
		return unsafe.Slice((*byte)(start), n), nil
	}
	// Should any of these calls fail, the mapping is still good.
	head := -uintptr(start) % hugePage
	if head > 0 {
		_ = unix.MunmapPtr(start, head)
	}
	_ = unix.MunmapPtr(unsafe.Add(start, head+length), slack-head)
	bytes := unsafe.Slice((*byte)(unsafe.Add(start, head)), n)
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE)
	return bytes, nil
}

func unmapPages(bytes []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(&bytes[0]), uintptr(len(bytes))) // fails only for what was not mapped
}
