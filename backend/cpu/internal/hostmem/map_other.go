//go:build !unix && !windows

package hostmem

func mapPages(n int) ([]byte, error) { return Make[byte](n), nil }

func unmapPages([]byte) {}

func discardPages([]byte) {}
