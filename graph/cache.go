package graph

import "context"

// A program keeps at most maxPlans plans, and fewer if the constants folded for them take
// maxFolded bytes more than its weights do. It always keeps minPlans, as one run may need several.
const (
	maxPlans  = 256
	minPlans  = 8
	maxFolded = 256 << 20
)

// A cache holds the plans that were used most lately, by signature. The program's lock guards it.
type cache struct {
	plans map[string]*plan
	clock uint64
	// arena is the largest of the plans that have run. All ask for as much, so that the pool has a block ready.
	arena int
}

// planFor returns the plan with the given key, which the caller releases, and the size of the arena to ask for.
func (p *program) planFor(ctx context.Context, f *frame, start int, key []byte) (pl *plan, arena int, err error) {
	if pl, arena = p.lookup(key, nil); pl != nil {
		return pl, arena, nil
	}
	fresh, err := p.newPlan(ctx, f.scope.Context(), start, f.registers)
	if err != nil {
		return nil, 0, err
	}
	if pl, arena = p.lookup(key, fresh); pl != fresh {
		p.closePlan(fresh) // another run was faster
	}
	for victim := p.evict(); victim != nil; victim = p.evict() {
		p.release(victim)
	}
	return pl, arena, nil
}

// lookup takes the plan with the given key into use. If there is none, fresh becomes it, unless that is nil.
func (p *program) lookup(key []byte, fresh *plan) (pl *plan, arena int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &p.cache
	if pl = c.plans[string(key)]; pl == nil {
		if pl = fresh; pl == nil {
			return nil, 0
		}
		if c.plans == nil {
			c.plans = map[string]*plan{}
		}
		c.plans[string(key)], pl.users = pl, 1
	}
	c.clock++
	pl.users, pl.used = pl.users+1, c.clock
	return pl, c.arena
}

// evict takes the plan that was used longest ago out of the cache, if that is too full.
func (p *program) evict() *plan {
	p.store.mu.Lock()
	heavy := p.store.folded > maxFolded
	p.store.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &p.cache
	if len(c.plans) <= minPlans || len(c.plans) <= maxPlans && !heavy {
		return nil
	}
	var oldest string
	var victim *plan
	for key, pl := range c.plans {
		if victim == nil || pl.used < victim.used {
			oldest, victim = key, pl
		}
	}
	if delete(c.plans, oldest); victim.arena == c.arena {
		c.arena = 0
	}
	return victim
}

// widen notes that a plan has run with an arena of the given size.
func (p *program) widen(arena int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache.arena = max(p.cache.arena, arena)
}

// release ends one use of a plan.
func (p *program) release(pl *plan) {
	p.mu.Lock()
	pl.users--
	last := pl.users == 0
	p.mu.Unlock()
	if last {
		p.closePlan(pl)
	}
}
