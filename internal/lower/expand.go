package lower

import "github.com/aten/aten/backend"

// expand serves a fused job, which has no epilogue, with the primitives that it can be made of.
func (e Engine) expand(backend.Job) bool { return false }
