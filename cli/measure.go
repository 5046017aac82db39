package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/mode"
)

// A jobReport is one job of a model's plans.
type jobReport struct {
	Node   string        `json:"node"`
	Job    string        `json:"job"`
	Median time.Duration `json:"median_ns"`
}

// measure makes the further runs that --repeat, --jobs and --profile ask for, and adds a pair to the report.
// They change neither the results nor the state that the next pair sees.
func (r *modelRun) measure(ctx context.Context, inputs map[string]*aten.Tensor, pair pairReport) (err error) {
	if r.repeat > 0 {
		if pair.Median, err = r.timeRuns(ctx, inputs); err != nil {
			return err
		}
	}
	if r.jobs {
		if pair.Jobs, err = r.timeJobs(ctx, inputs); err != nil {
			return err
		}
	}
	if r.profile {
		if err := r.profileCalls(ctx, inputs); err != nil {
			return err
		}
	}
	if r.report.Pairs = append(r.report.Pairs, pair); *r.asJSON {
		return nil
	}
	if r.repeat > 0 {
		fmt.Fprintf(r.stdout, "median %.3f ms\n", pair.Median.Seconds()*1e3)
	}
	for _, j := range pair.Jobs {
		fmt.Fprintf(r.stdout, "%9.1f µs  %-20s %s\n", j.Median.Seconds()*1e6, escape(j.Node), j.Job)
	}
	return nil
}

// timeRuns returns the median time of the repeated runs.
func (r *modelRun) timeRuns(ctx context.Context, inputs map[string]*aten.Tensor) (time.Duration, error) {
	var times []time.Duration
	for range r.repeat {
		elapsed, err := r.timeOnce(ctx, inputs)
		if err != nil {
			return 0, err
		}
		times = append(times, elapsed)
	}
	return median(times), nil
}

// timeJobs returns each job of the model's plans, with its median time over the repeated runs.
func (r *modelRun) timeJobs(ctx context.Context, inputs map[string]*aten.Tensor) ([]jobReport, error) {
	var jobs []jobReport
	var times [][]time.Duration
	for range max(r.repeat, 1) {
		i := 0
		observed := graph.WithObserver(ctx, func(e graph.Event) {
			if i == len(jobs) {
				jobs, times = append(jobs, jobReport{Node: e.Node, Job: e.String()}), append(times, nil)
			}
			times[i] = append(times[i], e.Time)
			i++
		})
		if _, err := r.timeOnce(observed, inputs); err != nil {
			return nil, err
		}
	}
	for i := range jobs {
		jobs[i].Median = median(times[i])
	}
	return jobs, nil
}

// profileCalls runs the model call by call, once to warm it up and once under the profiler.
func (r *modelRun) profileCalls(ctx context.Context, inputs map[string]*aten.Tensor) error {
	var warmUp mode.Profiler
	for _, p := range []*mode.Profiler{&warmUp, &r.profiler} {
		remove := r.scope.Use(p.Mode)
		_, err := r.timeOnce(ctx, inputs)
		if remove(); err != nil {
			return err
		}
	}
	return nil
}

// timeOnce times one run on fresh state, from an idle device until it is idle again.
func (r *modelRun) timeOnce(ctx context.Context, inputs map[string]*aten.Tensor) (time.Duration, error) {
	session, err := r.model.NewSession()
	if err != nil {
		return 0, err
	}
	defer session.Close()
	if err := aten.Synchronize(*r.device); err != nil {
		return 0, err
	}
	start := time.Now()
	results, err := session.RunIn(ctx, r.scope, inputs)
	if err == nil {
		err = aten.Synchronize(*r.device)
	}
	for _, t := range results {
		t.Release()
	}
	return time.Since(start), err
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[len(times)/2] + times[(len(times)-1)/2]) / 2
}
