package vulkan

// A choice is a blocking with a model of its speed, which BenchmarkSweep fits.
type choice struct {
	blocking
	size     int // of the elements that it was timed on
	resident int // work groups that a processor runs at once
	micros   [terms]float64
}

const terms = 4

// termsOf returns what a kernel's time is taken to be linear in: a constant; the rounds of resident work groups on the
// busiest processor; their steps; and the steps of the average processor.
func termsOf(k *kernel, p *product, resident, processors int) [terms]float64 {
	groups := k.tiles(p) * k.parts
	most, steps := ceilDiv(groups, processors), float64(k.span/k.stretch)
	rounds := float64(ceilDiv(most, resident))
	return [...]float64{1, rounds, rounds * steps, float64(groups) / float64(processors) * steps}
}

// estimate returns the microseconds that a kernel of the choice would take.
func (c *choice) estimate(k *kernel, p *product, processors int) (micros float64) {
	for i, term := range termsOf(k, p, c.resident, processors) {
		micros += c.micros[i] * term
	}
	if k.method == cooperative { // which was timed on whole packets
		micros *= float64(1 + flag(k.walks[0] >= eachAlong) + flag(k.walks[1] >= eachAlong))
	}
	if k.parts > 1 {
		const dispatches, sumsPerMicro = 8, 1500 // of a processor
		micros += dispatches + float64(k.parts*p.total())/float64(sumsPerMicro*processors)
	}
	return micros
}

// plainest runs every product on every device.
var plainest = blocking{scalar, 32, 32, 8, 8, 8, 1, 1, 0}

// softwareChoices are few, and quick to build.
var softwareChoices = []choice{
	{blocking{vector, 1, 8, 0, 1, 1, 32, 1, 1}, 2, 1, [terms]float64{}},
	{blocking{vector, 1, 8, 0, 1, 1, 32, 1, 1}, 4, 1, [terms]float64{}},
	{blocking{vector, 1, 32, 0, 1, 2, 16, 1, 1}, 2, 1, [terms]float64{}},
	{blocking{vector, 1, 32, 0, 1, 2, 16, 1, 1}, 4, 1, [terms]float64{}},
	{blocking{cooperative, 32, 32, 16, 2, 2, 1, 1, 0}, 2, 1, [terms]float64{1e9}},
}
