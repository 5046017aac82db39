package main

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/aten/aten"
	"github.com/aten/aten/bench/internal/measure"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/safetensors"
	"github.com/aten/aten/with"
	"golang.org/x/sync/errgroup"
)

// A model is our side of a model's row: loaded, with its inputs on the device, and called once.
type model struct {
	name, folder, device string

	ctx            context.Context
	scope          aten.Scope
	loaded         *pt2.Model
	inputs         map[string]*aten.Tensor
	outputs        []measure.Sample // of the first call
	loading, first time.Duration
}

func loadModel(ctx context.Context, folder, device string) (_ *model, err error) {
	m := &model{name: filepath.Base(folder), folder: folder, device: device, ctx: ctx}
	start := time.Now()
	if m.loaded, err = pt2.Load(ctx, filepath.Join(folder, "model.pt2"), pt2.Config{Device: device}); err != nil {
		return nil, err
	}
	m.loading = time.Since(start)
	if err := m.firstCall(); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *model) firstCall() (err error) {
	if m.inputs, err = safetensors.ReadFile(filepath.Join(m.folder, "input_0.safetensors")); err != nil {
		return err
	}
	for name, t := range m.inputs {
		m.inputs[name] = m.scope.To(m.scope.Adopt(t, nil), with.Device(m.device))
	}
	m.scope.ForbidFallback()
	start := time.Now()
	outputs, err := m.loaded.RunIn(m.ctx, &m.scope, m.inputs)
	if err = errors.Join(err, aten.Synchronize(m.device)); err != nil {
		return err
	}
	m.first = time.Since(start)
	if m.outputs, err = measure.Samples(dispatch.Tensors(outputs)); err == nil && len(outputs) == 0 {
		return errors.New("the model has no outputs to check")
	}
	return err
}

func (m *model) close() {
	m.scope.Close()
	m.loaded.Close()
}

// decodes reports whether a call decodes one token, and so is limited by reading the weights.
func (m *model) decodes() bool { return strings.HasPrefix(m.name, "decode-") }

func (m *model) batch() int {
	for _, t := range m.inputs {
		if t.Dim() > 0 {
			return t.Size(0)
		}
	}
	return 1
}

// loop calls the model, and waits for the device each time.
func (m *model) loop(calls int) error { return m.calls(m.loaded.Run, calls) }

func (m *model) calls(run func(context.Context, map[string]*aten.Tensor) ([]*aten.Tensor, error), calls int) error {
	for range calls {
		outputs, err := run(m.ctx, m.inputs)
		if err != nil {
			return err
		}
		if err := aten.Synchronize(m.device); err != nil {
			return err
		}
		for _, t := range outputs {
			t.Release()
		}
	}
	return nil
}

// crowd returns a Timer of goroutines that call the model at once. Each makes two calls at least, and the time is
// scaled to the number that was asked for.
func (m *model) crowd(goroutines int) measure.Timer {
	timer := measure.Local(func(calls int) error {
		var group errgroup.Group
		for range goroutines {
			group.Go(func() error {
				session, err := m.loaded.NewSession()
				if err != nil {
					return err
				}
				defer session.Close()
				return m.calls(session.Run, calls)
			})
		}
		return group.Wait()
	})
	return func(calls, _ int) (time.Duration, error) {
		each := max(2, calls/goroutines)
		elapsed, err := timer(each, 0)
		return elapsed * time.Duration(calls) / time.Duration(each*goroutines), err
	}
}
