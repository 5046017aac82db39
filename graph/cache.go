package graph

import (
	"container/list"
	"sync"
)

// A program keeps at most maxPlans plans, and fewer, down to minPlans, while its store is heavy.
// Both bounds grow for each further stretch that its runs consist of.
const (
	maxPlans       = 256
	minPlans       = 8
	plansByStretch = 2
)

// A cache holds the plans that were used most lately, by the keys of their signatures.
type cache struct {
	mu     sync.Mutex
	plans  map[string]*list.Element
	order  list.List // of cached, the latest first
	starts map[int]bool
}

type cached struct {
	key  string
	plan *plan
}

// lookup returns the plan with the given key, which the caller releases, or nil.
func (c *cache) lookup(key []byte) *plan {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.plans[string(key)]
	if e == nil {
		return nil
	}
	c.order.MoveToFront(e)
	return e.Value.(cached).plan.acquire()
}

// insert adds a plan that the caller uses, unless another run was faster, and evicts what is then too much.
func (c *cache) insert(key []byte, pl *plan, heavy func() bool) {
	c.mu.Lock()
	if c.plans == nil {
		c.plans, c.starts = map[string]*list.Element{}, map[int]bool{}
	}
	if entry := (cached{string(key), pl}); c.plans[entry.key] == nil {
		c.plans[entry.key], c.starts[pl.start] = c.order.PushFront(entry), true
		pl.acquire()
	}
	extra := plansByStretch * (len(c.starts) - 1)
	c.mu.Unlock()
	for c.evict(maxPlans+extra) || heavy() && c.evict(minPlans+extra) {
	}
}

// evict drops the plan that was used longest ago if there are more than limit, and reports whether it did.
func (c *cache) evict(limit int) bool {
	c.mu.Lock()
	if c.order.Len() <= limit {
		c.mu.Unlock()
		return false
	}
	victim := c.order.Remove(c.order.Back()).(cached)
	delete(c.plans, victim.key)
	c.mu.Unlock()
	victim.plan.release()
	return true
}

// clear drops every plan.
func (c *cache) clear() {
	for c.evict(0) {
	}
}
