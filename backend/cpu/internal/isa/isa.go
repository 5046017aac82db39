// Package isa chooses the instruction set that the CPU backend uses.
package isa

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

// A Set is a group of instructions for which there are routines.
type Set uint8

// The instruction sets.
const (
	// Portable is plain Go.
	Portable Set = iota
	// AVX2 includes FMA, F16C and BMI2.
	AVX2
	// AVX512 is AVX2 with the F, BW, DQ and VL extensions.
	AVX512
	// NEON is on every arm64 processor.
	NEON

	// NumSets is one more than the last Set.
	NumSets
)

// String returns the name by which ATEN_CPU chooses s.
func (s Set) String() string { return [NumSets]string{"portable", "avx2", "avx512", "neon"}[s] }

var current, errChoice = choose(os.Getenv("ATEN_CPU"), Available())

// Current returns the set in use: the one that ATEN_CPU names, or else the best.
func Current() Set { return current }

// Err reports a value of ATEN_CPU that cannot be honoured.
func Err() error { return errChoice }

// Available lists the sets that this processor runs, the best last.
func Available() []Set {
	sets, x := []Set{Portable}, &cpu.X86
	if runtime.GOARCH == "arm64" {
		sets = append(sets, NEON)
	}
	if x.HasAVX2 && x.HasFMA && x.HasBMI2 { // every such processor has F16C
		sets = append(sets, AVX2)
		if x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL {
			sets = append(sets, AVX512)
		}
	}
	return sets
}

// Use switches to an available set until restore is called. It is for tests: no job may be running.
func Use(s Set) (restore func()) {
	old := current
	current = s
	return func() { current = old }
}

func choose(name string, available []Set) (Set, error) {
	if name == "" {
		return available[len(available)-1], nil
	}
	if i := slices.IndexFunc(available, func(s Set) bool { return s.String() == name }); i >= 0 {
		return available[i], nil
	}
	return Portable, fmt.Errorf("ATEN_CPU is %q, but this processor's instruction sets are %v", name, available)
}
