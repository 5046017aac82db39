package replay

import (
	"errors"
	"fmt"
)

// A Tally counts cases by how they ended.
type Tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Count adds a case, given the error of running it, and reports whether it failed.
func (t *Tally) Count(err error) (failed bool) {
	switch {
	case err == nil:
		t.Passed++
	case errors.Is(err, ErrSkipped):
		t.Skipped++
	default:
		t.Failed++
		return true
	}
	return false
}

// String returns the counts, as in "3 passed, 1 failed, 0 skipped".
func (t Tally) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", t.Passed, t.Failed, t.Skipped)
}
