package tensor

// A Block is a range of a device's memory. Its concrete type is the backend's own,
// and must be comparable: a pointer, usually.
type Block interface {
	// Len returns the size in bytes.
	Len() int
}

// A HostBlock is a block in memory that Go code can address. The CPU backend works on these.
type HostBlock struct{ Bytes []byte }

// Len returns the size in bytes.
func (b *HostBlock) Len() int { return len(b.Bytes) }

// Memory is a device's memory and the copies into, out of and within it. Offsets and sizes are in bytes.
//
// Its methods may be called from many goroutines at once. A device may queue work and return
// early, if everything takes effect in the order of the calls; a freed block may thus still be
// named by queued work.
type Memory interface {
	// Alloc returns a block of at least n bytes, n > 0, with any contents,
	// or an error that wraps ErrOutOfMemory.
	Alloc(n int) (Block, error)
	// Free gives back a block from Alloc.
	Free(b Block)
	// Upload copies src into dst at an offset. It does not keep src.
	Upload(dst Block, offset int, src []byte) error
	// Download fills dst from src at an offset, once the work queued before it is done.
	Download(dst []byte, src Block, offset int) error
	// Copy copies n bytes between two ranges that do not overlap.
	Copy(dst Block, dstOffset int, src Block, srcOffset, n int) error
}
