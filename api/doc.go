// Package api is a Vulkan compute runtime that needs no cgo: devices, memory, pipelines and an ordered queue of
// jobs. It knows nothing of tensors.
//
// Memory is named by device address, so there are no descriptor sets. A [Job] lists the byte ranges that it reads and
// writes. Jobs appear to run in the order in which they were queued, but are submitted in batches, with a barrier only
// where ranges conflict. A [Sequence] records jobs once, to be run many times.
//
// A [Device] and its pipelines may be used by any number of goroutines at once.
package api

//go:generate go run ../codegen/spirvgen testdata
