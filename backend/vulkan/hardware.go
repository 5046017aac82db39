package vulkan

// hardwareChoices were fitted on an H100. Other GPUs take those that they have room for, and scale them by their own
// number of processors.
var hardwareChoices = []choice{
	{blocking{vector, 1, 2, 0, 1, 1, 128, 1, 4}, 2, 16, [terms]float64{2.6, 0, 0.5, 0.25}},
	{blocking{vector, 1, 16, 0, 1, 1, 128, 1, 8}, 2, 8, [terms]float64{3, 0, 1, 0.4}},
	{blocking{vector, 1, 16, 0, 1, 2, 128, 1, 4}, 2, 4, [terms]float64{3, 0, 0.5, 0.4}},
	{blocking{vector, 1, 2, 0, 1, 1, 128, 1, 4}, 4, 16, [terms]float64{2.6, 0, 0.5, 0.25}},
	{blocking{vector, 1, 16, 0, 1, 2, 128, 1, 4}, 4, 4, [terms]float64{3, 0, 0.5, 0.4}},
	{blocking{cooperative, 256, 128, 32, 4, 2, 1, 1, 1}, 2, 1, [terms]float64{1.36, 6.25, 0.79, 0.04}},
	{blocking{cooperative, 128, 128, 64, 2, 4, 1, 1, 1}, 2, 1, [terms]float64{1.85, 3.68, 0.92, 0.07}},
	{blocking{cooperative, 64, 64, 32, 2, 2, 1, 1, 1}, 2, 4, [terms]float64{1.8, 2.5, 0.45, 0.1}},
	{blocking{cooperative, 64, 64, 128, 2, 2, 2, 1, 2}, 2, 1, [terms]float64{1.92, 2.49, 0.72, 0.06}},
	{blocking{cooperative, 32, 32, 64, 2, 2, 1, 1, 2}, 2, 4, [terms]float64{1.8, 1.3, 0.32, 0.08}},
	{blocking{cooperative, 32, 32, 128, 1, 1, 8, 2, 2}, 2, 1, [terms]float64{2.24, 1.5, 0.34, 0}},
	{blocking{cooperative, 16, 32, 256, 1, 1, 8, 1, 2}, 2, 1, [terms]float64{2.37, 1.67, 0.36, 0.15}},
	{blocking{scalar, 256, 128, 8, 16, 16, 1, 2, 1}, 4, 1, [terms]float64{1.18, 6.38, 1.46, 0.04}},
	{blocking{scalar, 128, 64, 32, 16, 8, 2, 1, 1}, 4, 1, [terms]float64{1.67, 2.52, 1.67, 0}},
	{blocking{scalar, 64, 64, 16, 8, 16, 1, 1, 1}, 4, 2, [terms]float64{1.16, 1.92, 0.55, 0.24}},
	{blocking{scalar, 64, 64, 32, 8, 8, 4, 2, 1}, 4, 1, [terms]float64{1.89, 1.85, 0.93, 0}},
	{blocking{scalar, 32, 32, 32, 8, 8, 2, 1, 2}, 4, 2, [terms]float64{1.83, 0.99, 0.44, 0.13}},
	{blocking{scalar, 32, 32, 128, 4, 4, 16, 1, 2}, 4, 1, [terms]float64{2.26, 1.79, 1.15, 0}},
	{blocking{scalar, 16, 16, 128, 4, 4, 16, 2, 2}, 4, 1, [terms]float64{2.45, 0.95, 0.44, 0.11}},
}
