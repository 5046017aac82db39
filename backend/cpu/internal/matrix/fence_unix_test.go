//go:build unix

package matrix

import (
	"testing"

	"golang.org/x/sys/unix"
)

// fenced returns n bytes that are followed by a page that cannot be touched.
func fenced(t *testing.T, n int) []byte {
	t.Helper()
	page := unix.Getpagesize()
	end := roundUp(n, page)
	bytes, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(bytes) })
		err = unix.Mprotect(bytes[end:], unix.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return bytes[end-n : end : end]
}
