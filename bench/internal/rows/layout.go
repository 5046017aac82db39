package rows

import (
	"slices"

	"github.com/aten/aten/tensor"
)

// A Layout is how a row's operands lie in memory.
type Layout string

// The layouts.
const (
	Contiguous   Layout = "contiguous"
	Odd          Layout = "odd"           // contiguous, and all but small sizes are odd
	Transposed   Layout = "transposed"    // the first operand has its last two dimensions swapped in memory
	Sliced       Layout = "sliced"        // the first operand is x[..., 1:-2]
	Stepped      Layout = "stepped"       // the first operand is x[..., ::2]
	Broadcast    Layout = "broadcast"     // the second operand is one row
	Column       Layout = "column"        // the second operand is one column
	ChannelsLast Layout = "channels_last" // of every operand with four dimensions
)

// Layouts lists the layouts.
var Layouts = []Layout{Contiguous, Odd, Transposed, Sliced, Stepped, Broadcast, Column, ChannelsLast}

// apply rearranges contiguous operands, and reports whether it found any that it applies to.
func (l Layout) apply(operands []*Operand) bool {
	matrix := func(i int) bool { return i < len(operands) && len(operands[i].Sizes) >= 2 }
	switch {
	case l == Contiguous, l == Odd:
	case l == Transposed && matrix(0):
		operands[0].transpose()
	case l == Sliced && matrix(0):
		operands[0].spread(1, 3)
		operands[0].Offset = 1
	case l == Stepped && matrix(0):
		operands[0].spread(2, 0)
	case l == Broadcast && matrix(1):
		operands[1].resize(operands[1].Sizes[len(operands[1].Sizes)-1:])
	case l == Column && matrix(1):
		operands[1].resize([]int{operands[1].Sizes[len(operands[1].Sizes)-2], 1})
	case l == ChannelsLast:
		images := slices.DeleteFunc(operands, func(o *Operand) bool { return len(o.Sizes) != 4 })
		for _, o := range images {
			c, h, w := o.Sizes[1], o.Sizes[2], o.Sizes[3]
			o.Strides = []int{h * w * c, 1, w * c, c}
		}
		return len(images) > 0
	default:
		return false
	}
	return true
}

func (o *Operand) resize(sizes []int) {
	o.Sizes, o.Strides = sizes, tensor.AppendStrides([]int{}, sizes)
}

func (o *Operand) transpose() {
	last := len(o.Sizes) - 1
	o.Strides[last-1], o.Strides[last] = 1, o.Sizes[last-1]
}

// spread puts the elements of a row step apart, and gap more between rows.
func (o *Operand) spread(step, gap int) {
	last := len(o.Sizes) - 1
	whole := slices.Clone(o.Sizes)
	whole[last] = whole[last]*step + gap
	o.Strides = tensor.AppendStrides(nil, whole)
	o.Strides[last] = step
}
