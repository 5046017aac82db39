package mode

import (
	"maps"
	"sync"

	"github.com/aten/aten/dispatch"
)

// A Counter counts calls by operator. The zero Counter is ready to use, by any number of scopes at once.
type Counter struct {
	mu     sync.Mutex
	counts map[string]int
}

// Mode is the mode that counts.
func (n *Counter) Mode(c *dispatch.Call) error {
	n.mu.Lock()
	if n.counts == nil {
		n.counts = map[string]int{}
	}
	n.counts[c.Op.Name()]++
	n.mu.Unlock()
	return c.Proceed()
}

// Counts returns the calls so far, by each overload's full name.
func (n *Counter) Counts() map[string]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.counts)
}
