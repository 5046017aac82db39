package pt2

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
)

// A Session is one user's copy of a model's state, such as a key-value cache. It is safe for
// concurrent use, and its runs take turns. A run that fails may leave the state partly changed.
type Session struct {
	model *Model
	turn  chan struct{} // holds a token while the state is in use
	state []*tensor.Tensor
	shut  atomic.Bool
}

// NewSession returns a session whose state starts as it was exported. The caller closes it.
func (m *Model) NewSession() (*Session, error) {
	u := m.newSession()
	if err := u.start(); err != nil {
		return nil, err
	}
	return u, nil
}

func (m *Model) newSession() *Session { return &Session{model: m, turn: make(chan struct{}, 1)} }

// Run is like [Model.Run], on the session's state.
func (u *Session) Run(ctx context.Context, inputs map[string]*aten.Tensor) ([]*aten.Tensor, error) {
	// The scope is dropped without being closed, since it owns nothing but the outputs.
	return u.RunIn(ctx, aten.NewScope(), inputs)
}

// RunIn is like [Model.RunIn], on the session's state.
func (u *Session) RunIn(ctx context.Context, s *aten.Scope, inputs map[string]*aten.Tensor) ([]*aten.Tensor, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	if u.shut.Load() {
		return nil, ErrClosed
	}
	if len(u.model.initial) == 0 {
		return u.model.run(ctx, s, nil, inputs)
	}
	select {
	case u.turn <- struct{}{}:
		defer func() { <-u.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := u.start(); err != nil {
		return nil, err
	}
	return u.model.run(ctx, s, u.state, inputs)
}

// start copies the initial state, unless that was done. Buffers that share storage do so in the copy too.
func (u *Session) start() error {
	initial := u.model.initial
	if u.shut.Load() || u.model.own.shut.Load() {
		return ErrClosed
	}
	if u.state != nil {
		return nil
	}
	s := u.model.fork(aten.NewScope())
	defer s.Close()
	state := make([]*tensor.Tensor, len(initial))
	for i, t := range initial {
		whole := state[slices.IndexFunc(initial, t.SharesStorage)]
		if whole == nil {
			whole = s.Adopt(u.model.pool.Empty(tensor.Uint8, []int{t.StorageSize()}, nil))
			if s.Err() != nil {
				return s.Err()
			}
			s.Fail(tensor.CopyStorage(whole, 0, t, 0, t.StorageSize()))
		}
		sizes, strides, offset := t.Layout()
		if state[i] = s.Adopt(whole.ViewAs(t.DType(), sizes, strides, offset)); s.Err() != nil {
			return s.Err()
		}
	}
	for _, t := range state {
		u.state = append(u.state, s.Keep(t))
	}
	return nil
}

// Close frees the session's state, once a run that is under way has ended.
func (u *Session) Close() {
	u.shut.Store(true)
	u.turn <- struct{}{}
	defer func() { <-u.turn }()
	releaseAll(u.state)
}
