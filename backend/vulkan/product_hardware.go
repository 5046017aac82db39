package vulkan

// hardwareChoices were timed on an H100. Other GPUs take those that they have room for, and scale them by their own
// number of processors. The columns are the method; rows, columns, stretch; down, across, slices; buffers, ahead; and
// then the size of an element, the resident work groups and the microseconds for each term.
var hardwareChoices = []choice{
	{blocking{vector, 1, 2, 0, 1, 1, 128, 1, 4}, 2, 8, [terms]float64{1.85, 0, 1.1, 0.153}},
	{blocking{vector, 1, 16, 0, 1, 1, 128, 1, 8}, 2, 8, [terms]float64{0.421, 0.614, 2.12, 0.217}},
	{blocking{vector, 1, 16, 0, 1, 2, 128, 1, 4}, 2, 4, [terms]float64{1.01, 1.06, 0.76, 0.347}},
	{blocking{vector, 1, 128, 0, 1, 2, 128, 1, 8}, 2, 2, [terms]float64{0.89, 1.37, 1.09, 0.506}},
	{blocking{cooperative, 256, 128, 32, 4, 2, 1, 1, 2}, 2, 1, [terms]float64{1.41, 7.1, 0.726, 0.0769}},
	{blocking{cooperative, 128, 256, 32, 2, 4, 1, 1, 2}, 2, 1, [terms]float64{1.41, 7.1, 0.715, 0.0769}},
	{blocking{cooperative, 128, 128, 32, 2, 2, 1, 1, 1}, 2, 2, [terms]float64{0.332, 5.27, 0.531, 0.224}},
	{blocking{cooperative, 128, 128, 64, 2, 4, 1, 1, 1}, 2, 1, [terms]float64{1.7, 3.43, 0.854, 0.082}},
	{blocking{cooperative, 128, 64, 32, 2, 2, 1, 1, 1}, 2, 3, [terms]float64{0.512, 3.98, 0.441, 0.191}},
	{blocking{cooperative, 128, 64, 64, 4, 2, 1, 1, 2}, 2, 1, [terms]float64{2.08, 2.26, 0.578, 0.0982}},
	{blocking{cooperative, 128, 32, 32, 4, 1, 1, 1, 1}, 2, 3, [terms]float64{1.35, 2.28, 0.374, 0.135}},
	{blocking{cooperative, 128, 32, 16, 4, 1, 1, 1, 1}, 2, 3, [terms]float64{2.18, 1.71, 0.301, 0.103}},
	{blocking{cooperative, 64, 64, 32, 2, 2, 1, 1, 1}, 2, 4, [terms]float64{0.758, 2.54, 0.381, 0.131}},
	{blocking{cooperative, 64, 64, 128, 2, 2, 2, 1, 2}, 2, 1, [terms]float64{2.15, 1.99, 0.686, 0.0815}},
	{blocking{cooperative, 64, 32, 128, 2, 1, 4, 1, 2}, 2, 1, [terms]float64{2.24, 1.82, 0.492, 0.0387}},
	{blocking{cooperative, 32, 32, 64, 2, 2, 1, 1, 2}, 2, 4, [terms]float64{1.41, 1.39, 0.289, 0.101}},
	{blocking{cooperative, 32, 32, 128, 1, 1, 8, 2, 2}, 2, 1, [terms]float64{2.27, 1.55, 0.341, 0}},
	{blocking{cooperative, 16, 32, 256, 1, 1, 8, 1, 2}, 2, 1, [terms]float64{2.56, 1.3, 0.358, 0.124}},
	{blocking{cooperative, 16, 16, 256, 1, 1, 8, 2, 2}, 2, 1, [terms]float64{2.87, 1.05, 0.00205, 0.369}},
	{blocking{vector, 1, 2, 0, 1, 1, 128, 1, 4}, 4, 16, [terms]float64{1.97, 0.21, 0.747, 0.228}},
	{blocking{vector, 1, 16, 0, 1, 1, 128, 1, 8}, 4, 6, [terms]float64{0, 1.15, 1.95, 0.157}},
	{blocking{vector, 1, 16, 0, 1, 2, 128, 1, 4}, 4, 4, [terms]float64{0.621, 1.08, 1.04, 0.297}},
	{blocking{vector, 1, 128, 0, 1, 2, 128, 1, 8}, 4, 2, [terms]float64{1.68, 0.884, 1.33, 0.472}},
	{blocking{scalar, 128, 128, 8, 8, 16, 1, 1, 1}, 4, 1, [terms]float64{6.4, 9.03, 0.717, 0}},
	{blocking{scalar, 128, 64, 16, 16, 8, 1, 1, 1}, 4, 1, [terms]float64{3.94, 1.14, 0.825, 0}},
	{blocking{scalar, 64, 64, 16, 8, 16, 1, 1, 1}, 4, 2, [terms]float64{2.25, 1.3, 0.528, 0.161}},
	{blocking{scalar, 64, 64, 32, 8, 8, 2, 1, 1}, 4, 2, [terms]float64{1.82, 2.43, 0.826, 0.463}},
	{blocking{scalar, 64, 64, 32, 8, 8, 4, 2, 1}, 4, 1, [terms]float64{2.07, 2.11, 0.959, 0.0107}},
	{blocking{scalar, 64, 32, 64, 8, 4, 8, 1, 2}, 4, 1, [terms]float64{2.48, 2.59, 1.09, 0.0486}},
	{blocking{scalar, 32, 32, 32, 8, 8, 2, 1, 2}, 4, 3, [terms]float64{1.47, 1.34, 0.412, 0.163}},
	{blocking{scalar, 32, 32, 128, 4, 4, 16, 1, 2}, 4, 1, [terms]float64{2.59, 2.68, 1.11, 0.0707}},
	{blocking{scalar, 32, 16, 128, 4, 4, 16, 1, 2}, 4, 1, [terms]float64{2.66, 1.64, 0.814, 0}},
	{blocking{scalar, 16, 16, 128, 4, 4, 16, 2, 2}, 4, 1, [terms]float64{2.93, 1.02, 0.408, 0.149}},
	{blocking{scalar, 16, 16, 16, 4, 4, 2, 1, 1}, 4, 16, [terms]float64{2.5, 0.8, 0.45, 0.08}},
	{blocking{scalar, 64, 64, 8, 8, 16, 1, 1, 0}, 8, 1, [terms]float64{1e9}}, // the only tile for float64
}
