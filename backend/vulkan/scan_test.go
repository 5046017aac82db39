package vulkan

import (
	"testing"

	"github.com/aten/aten/backend"
)

func (r drawer) scanJob() *backend.Scan {
	op, dtype, sizes := r.combiner(), r.dtype(), r.rowSizes()
	return &backend.Scan{
		Op: op, In: r.operand(dtype, sizes, pick(r, dense, r.inputLayout()), r.valuesFor(op, dtype)),
		Out: r.operand(dtype, sizes, pick(r, dense, r.outputLayout()), r.whole),
	}
}

func TestScan(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, d *Device, r drawer) { agree(t, d, r.scanJob(), within(0, 0)) })
}
