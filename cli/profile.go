package cli

import (
	"context"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/wholefile"
	"github.com/aten/aten/mode"
)

// profileCalls runs the model call by call, once to warm it up and once under a profiler, and reports the second run.
func (r *modelRun) profileCalls(ctx context.Context, inputs map[string]*aten.Tensor) error {
	var warmUp, profiler mode.Profiler
	for _, p := range []*mode.Profiler{&warmUp, &profiler} {
		remove := r.scope.Use(p.Mode)
		_, err := r.timeOnce(ctx, inputs)
		if remove(); err != nil {
			return err
		}
	}
	if r.traceFile != "" {
		if err := wholefile.Write(r.traceFile, profiler.WriteTrace); err != nil {
			return err
		}
	}
	return profiler.WriteTable(r.stdout)
}
