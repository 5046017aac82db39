package vulkan

type choice struct {
	blocking
	cost float64
}

func (c *choice) estimate(k *kernel, p *product, processors int) float64 { return c.cost }

var plainest = blocking{scalar, 32, 32, 8, 8, 8, 1, 1, 0, false}

var softwareChoices = []choice{
	{blocking{vector, 1, 8, 8, 1, 1, 32, 1, 1, false}, 0},
	{blocking{vector, 1, 32, 8, 1, 2, 16, 1, 1, false}, 0},
	{blocking{cooperative, 32, 32, 16, 2, 2, 1, 1, 0, false}, 1},
}

var hardwareChoices = []choice{
	{blocking{vector, 1, 8, 8, 1, 1, 256, 1, 4, false}, 0},
	{blocking{vector, 1, 32, 8, 1, 2, 128, 1, 4, false}, 0},
	{blocking{cooperative, 64, 64, 64, 2, 2, 1, 2, 1, false}, 1},
	{blocking{scalar, 64, 64, 16, 16, 16, 1, 2, 1, false}, 2},
}
