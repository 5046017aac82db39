//go:build !unix

package matrix

import "testing"

func fenced(_ *testing.T, n int) []byte { return make([]byte, n) }
