//go:build race

package hostmem

const race = true
