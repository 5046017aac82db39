//go:build unix && !linux

package hostmem

import "golang.org/x/sys/unix"

func mapPages(n int) ([]byte, error) {
	return unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

func unmapPages(bytes []byte) {
	_ = unix.Munmap(bytes) // fails only for what was not mapped
}

func discardPages([]byte) {}
