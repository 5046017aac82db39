package rows

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
)

// A Class is how much memory a row works on.
type Class string

// The size classes.
const (
	Tiny  Class = "tiny"  // about 16 elements
	Cache Class = "cache" // about 2^18
	Large Class = "large" // about 2^22, or 2^26 on a GPU
)

// Classes lists the size classes.
var Classes = []Class{Tiny, Cache, Large}

// dimensions has the value of each size that the list may name: tiny, cache-sized, large, and large on a GPU.
var dimensions = []struct {
	name   string
	values [4]int
}{
	// Rows and columns.
	{"R", [4]int{4, 512, 2048, 8192}},
	{"C", [4]int{4, 512, 2048, 8192}},
	// Images: batch, channels, height, width, and the side of a volume.
	{"B", [4]int{1, 2, 16, 64}},
	{"K", [4]int{2, 32, 64, 64}},
	{"H", [4]int{4, 64, 64, 128}},
	{"W", [4]int{4, 64, 64, 128}},
	{"D", [4]int{4, 16, 16, 24}},
	// Matrix products.
	{"M", [4]int{4, 256, 1024, 4096}},
	{"N", [4]int{4, 256, 1024, 4096}},
	{"P", [4]int{4, 256, 1024, 4096}},
	// Layers: batch, features, the side of an image, heads and tokens.
	{"G", [4]int{1, 1, 8, 32}},
	{"F", [4]int{4, 64, 128, 256}},
	{"S", [4]int{4, 28, 28, 28}},
	{"A", [4]int{1, 4, 8, 16}},
	{"T", [4]int{4, 128, 512, 1024}},
}

// drawSizes gives each named size its value for a row. Rows of one class and layout get the same ones.
func drawSizes(row *Row, options Options) map[string]int {
	column := slices.Index(Classes, row.Class)
	if row.Class == Large && options.GPU {
		column++
	}
	random := newRandom(options.Seed, string(row.Class))
	sizes := map[string]int{}
	for _, d := range dimensions {
		n := d.values[column]
		drawn := int(float64(n) * (0.75 + random.Float64()/2))
		switch {
		case n < 16:
		case row.Layout == Odd:
			n = drawn | 1
		case options.Seed != 0:
			n = (drawn + 2) &^ 3
		}
		sizes[d.name] = n
	}
	return sizes
}

func newRandom(seed uint64, name string) *rand.Rand {
	hash := fnv.New64()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}
