package isa

import (
	"strings"
	"testing"
)

func TestChoose(t *testing.T) {
	available := []Set{Portable, AVX2}
	for name, want := range map[string]Set{"": AVX2, "portable": Portable, "avx2": AVX2} {
		if got, err := choose(name, available); got != want || err != nil {
			t.Errorf("%q gives %v and error %v, want %v", name, got, err, want)
		}
	}
	for _, name := range []string{"avx512", "sse"} {
		if _, err := choose(name, available); err == nil || !strings.Contains(err.Error(), "[portable avx2]") {
			t.Errorf("%q gives error %v, want one that lists the choices", name, err)
		}
	}
}
