// Package casetest runs recorded PyTorch calls from tests: the repository's own,
// and the larger set in ../shared/conformance where that is present.
package casetest

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
)

// root returns the module's folder, which is the nearest one above the test's that has the operators.
func root(t testing.TB) string {
	t.Helper()
	for dir, depth := ".", 0; depth < 8; dir, depth = filepath.Join(dir, ".."), depth+1 {
		if _, err := os.Stat(filepath.Join(dir, "ops", "testdata")); err == nil {
			return dir
		}
	}
	t.Fatal("the test is not running inside the repository")
	return ""
}

// Shared returns the path of something in ../shared, and skips the test if it is absent.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(root(t), "..", "shared", name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("../shared/%s is absent: it is not part of the repository", name)
	}
	return path
}

// Own returns the cases in ops/testdata.
func Own(t testing.TB) []*replay.Case { return read(t, filepath.Join(root(t), "ops", "testdata")) }

// Conformance returns the cases in ../shared/conformance, and skips the test if that is absent or the run is short.
func Conformance(t testing.TB) []*replay.Case {
	t.Helper()
	if testing.Short() {
		t.Skip("the conformance cases are left out of a short run")
	}
	return read(t, Shared(t, "conformance"))
}

func read(t testing.TB, dir string) []*replay.Case {
	t.Helper()
	files, err := replay.Files(dir)
	if err != nil {
		t.Fatal(err)
	}
	var cases []*replay.Case
	for _, file := range files {
		for c, err := range replay.ReadFile(file) {
			if err != nil {
				t.Fatal(err)
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// Sample returns up to n cases of each overload, the same on every run.
func Sample(cases []*replay.Case, n int) []*replay.Case {
	cases = slices.Clone(cases)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	seen := map[string]int{}
	return slices.DeleteFunc(cases, func(c *replay.Case) bool {
		seen[c.Op]++
		return seen[c.Op] > n
	})
}

// Run checks every case on a device. Only one that involves float64 may use the CPU fallback.
func Run(t *testing.T, device string, cases []*replay.Case) {
	t.Helper()
	const maxReports = 20
	failed := 0
	for _, c := range cases {
		s := aten.NewScope()
		if !strings.Contains(c.String(), "float64") {
			s.ForbidFallback()
		}
		if err := c.Run(s, device); err != nil {
			if failed++; failed <= maxReports {
				t.Errorf("%s: %v: %v", c.ID, c, err)
			}
		}
		s.Close()
	}
	if failed > 0 || len(cases) == 0 {
		t.Errorf("%d of %d cases failed on %s", failed, len(cases), device)
	}
}
