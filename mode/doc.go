// Package mode has modes, which wrap the calls of a scope: to log, count, profile and cross-check them.
//
//	var p mode.Profiler
//	remove := s.Use(p.Mode)
//	y := s.Linear(x, w)
//	remove()
//	p.WriteTable(os.Stdout)
//
// Modes stack, and see the calls that composite operators make as well as the caller's own.
// A mode is any function of a [dispatch.Call] that calls its Proceed method.
package mode
