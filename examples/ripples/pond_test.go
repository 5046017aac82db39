//go:build window

package main

import (
	"math"
	"slices"
	"testing"

	"github.com/aten/aten"
)

func TestADropSpreadsAtTheSpeedOfWaves(t *testing.T) {
	const side, centre, steps = 96, 48, 40
	s := aten.NewScope()
	defer s.Close()
	s.ForbidFallback()
	p := newPond(s, side, side, "vulkan")
	p.drop(s, centre, centre)
	for range steps {
		p.step(s)
	}
	trough := s.Item(s.Argmin(s.Index(p.level, aten.At(centre), aten.From(centre)))).Float()
	if want := steps * math.Sqrt(stiffness); s.Err() != nil || math.Abs(trough-want) > dropSize {
		t.Errorf("the trough is %v cells out, %v; want %.0f", trough, s.Err(), want)
	}
	if got := p.picture(s).Sizes(); !slices.Equal(got, []int{3, side, side}) {
		t.Errorf("the picture has sizes %v, %v", got, s.Err())
	}
}
