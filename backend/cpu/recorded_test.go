package cpu_test

import (
	"testing"

	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/replay"
)

func TestRecordedCalls(t *testing.T) { onEachInstructionSet(t, casetest.Own(t)) }

func TestConformance(t *testing.T) { onEachInstructionSet(t, casetest.Conformance(t)) }

func onEachInstructionSet(t *testing.T, cases []*replay.Case) {
	for _, set := range isa.Available() {
		t.Run(set.String(), func(t *testing.T) {
			defer isa.Use(set)()
			casetest.Run(t, "cpu", cases)
		})
	}
}
