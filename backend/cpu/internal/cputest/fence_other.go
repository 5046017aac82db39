//go:build !unix

package cputest

import "testing"

// Fenced returns n bytes. Only on Unix does a page that cannot be touched lie beside them.
func Fenced(_ *testing.T, n int, _ bool) []byte { return make([]byte, n) }
