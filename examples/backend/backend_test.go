package backend_test

import (
	"errors"
	"io/fs"
	"testing"

	_ "example.com/backend/toy"
	_ "example.com/backend/toyalu"
	"github.com/aten/aten"
	"github.com/aten/aten/parity"
	"github.com/aten/aten/replay"
)

// quick keeps these tests short. A backend's own would pass parity.Options{}.
func quick() parity.Options {
	if testing.Short() {
		return parity.Options{Rounds: 2, Only: []string{"m*"}}
	}
	return parity.Options{Rounds: 5}
}

func TestToyParity(t *testing.T)    { parity.Test(t, "toy", quick()) }
func TestToyALUParity(t *testing.T) { parity.Test(t, "toyalu", quick()) }

// TestConformance runs results recorded from PyTorch. One primitive serves all of the seed tier.
func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("the conformance cases are left out of a short run")
	}
	const cases = "../../../shared/conformance"
	replayAll(t, cases, "toy", aten.NewScope())
	replayAll(t, cases, "toyalu", aten.NewScope())
	native := aten.NewScope()
	native.ForbidFallback()
	replayAll(t, cases+"/seed", "toyalu", native)
}

func replayAll(t *testing.T, dir, device string, s *aten.Scope) {
	defer s.Close()
	files, err := replay.Files(dir)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("%s is absent: it is not part of the repository", dir)
	} else if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		for c, err := range replay.ReadFile(file) {
			if err == nil {
				err = c.Run(s, device)
			}
			if err != nil {
				t.Fatalf("%s: %v: %v", device, c, err)
			}
		}
	}
}
