//go:build unix

package cputest

import (
	"testing"

	"golang.org/x/sys/unix"
)

// Fenced returns n bytes that lie just before a page that cannot be touched, or else just after one.
func Fenced(t *testing.T, n int, before bool) []byte {
	t.Helper()
	page := unix.Getpagesize()
	end := page + n + -n&(page-1)
	bytes, err := unix.Mmap(-1, 0, end+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(bytes) })
		err = unix.Mprotect(bytes[page:end], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	if before {
		return bytes[end-n : end : end]
	}
	return bytes[page:][:n:n]
}
