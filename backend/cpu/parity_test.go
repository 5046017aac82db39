package cpu_test

import (
	"flag"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/backend/cpu/internal/isa"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/parity"
)

var (
	parityRounds = flag.Int("parity.rounds", 0, "compare instruction sets on every operator for this many `rounds`")
	paritySeed   = flag.Uint64("parity.seed", 0, "the `seed` of that comparison")
)

// TestInstructionSetsAgree holds each other instruction set to the processor's best, through whole operators.
func TestInstructionSetsAgree(t *testing.T) {
	o := parity.Options{Rounds: *parityRounds, Seed: *paritySeed, Workers: 1} // the choice of set is the process's
	if o.Rounds == 0 {
		o.Rounds = 12
		o.Only = []string{
			"add.Tensor", "gelu", "_to_copy", "sum.dim_IntList", "max.dim", "cumsum.default",
			"sort.default", "index_add", "addmm.default", "conv2d.default", "max_pool2d", "_softmax.default",
			"layer_norm", "scaled_dot_product_attention",
		}
	}
	if testing.Short() {
		o.Rounds = 5
	}
	for _, set := range isa.Available() {
		if set == isa.Current() {
			continue
		}
		t.Run(set.String(), func(t *testing.T) {
			parity.Test(t, testdevice.Register(t, testdevice.Full{Runner: func(job backend.Job) error {
				defer isa.Use(set)()
				return testdevice.OnCPU(job)
			}}), o)
		})
	}
}
