package graph

// SplitBatchesAt makes f split the batches of images whose steps have more than the given bytes.
func (f *Function) SplitBatchesAt(bytes int) { f.program.cacheBytes = bytes }
