package tensor

import (
	"math/rand/v2"
	"sync"
)

// A Generator is a position in a stream of random numbers, which is the same on every backend.
// Element i of a draw is made from the key and the counter plus i: see expr.Random.
// The zero Generator has seed 0. It is safe for concurrent use.
type Generator struct {
	mu    sync.Mutex
	seed  uint64
	drawn uint64
}

// DefaultGenerator serves the random operators that are given no generator. Each process starts it from a new seed.
var DefaultGenerator = NewGenerator(rand.Uint64())

// NewGenerator returns a generator at the start of the stream for seed.
func NewGenerator(seed uint64) *Generator { return &Generator{seed: seed} }

// Seed moves g to the start of the stream for seed.
func (g *Generator) Seed(seed uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.drawn = seed, 0
}

// Clone returns a generator at g's position.
func (g *Generator) Clone() *Generator {
	g.mu.Lock()
	defer g.mu.Unlock()
	return &Generator{seed: g.seed, drawn: g.drawn}
}

// Reserve takes the next n counters, and returns the key and the first of them.
func (g *Generator) Reserve(n int) (key uint32, counter uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	// The key has room for half of the seed. The other half picks a far-off start.
	counter = g.seed>>32*0x9e3779b97f4a7c15 + g.drawn
	g.drawn += uint64(n)
	return uint32(g.seed), counter
}
