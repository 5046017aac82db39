package pt2

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2/internal/archive"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

// A storage is an entry of the archive, with the weights that are views of it.
type storage struct {
	entry   string
	size    int
	fake    bool // it was saved without data, and stands for zeros
	dtype   tensor.DType
	views   []view
	written bool // the model changes it, so each session has a copy
	matrix  bool // it holds only float32 weights of two or more dimensions, which Config.DType narrows
}

// A view is the layout of one weight in its storage.
type view struct {
	weight         int
	dtype          tensor.DType
	sizes, strides []int
	offset         int
}

// storages groups the weights by entry, largest first.
func (p *program) storages(a *archive.Archive) ([]*storage, error) {
	var list []*storage
	byEntry := map[string]*storage{}
	for i, w := range p.weights {
		v := view{weight: i, dtype: w.Meta.DType.DType(), offset: w.Meta.Offset.Int}
		v.sizes, _ = archive.Hints(w.Meta.Sizes)
		v.strides, _ = archive.Hints(w.Meta.Strides)
		s := byEntry[w.Entry]
		if s == nil {
			size, err := a.Size(w.Entry)
			if err != nil {
				return nil, err
			}
			s = &storage{entry: w.Entry, size: size, fake: size == 0, dtype: v.dtype, matrix: true}
			byEntry[w.Entry], list = s, append(list, s)
		}
		if s.views = append(s.views, v); v.dtype != s.dtype || v.dtype == 0 {
			s.dtype = tensor.Uint8
		}
		s.written = s.written || w.value.written()
		narrowable := w.Parameter
		if w.value.written() {
			narrowable = !w.value.converted
		}
		s.matrix = s.matrix && narrowable && v.dtype == tensor.Float32 && len(v.sizes) >= 2
		if s.fake && len(v.sizes) == len(v.strides) && tensor.Numel(v.sizes) != 0 {
			// A layout that is not valid gives some size here, and an error when its view is taken.
			s.size = max(s.size, (v.offset+tensor.Span(v.sizes, v.strides))*v.dtype.Size())
			if err := a.Reserve(uint64(s.size)); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(list, func(a, b *storage) int { return cmp.Compare(b.size, a.size) })
	return list, nil
}

// A loader reads storages into the memory of a device.
type loader struct {
	archive *archive.Archive
	pool    *tensor.Pool
	Config

	mu          sync.Mutex // held while Progress runs
	done, total int
}

// load returns a tensor for each weight.
func (l *loader) load(ctx context.Context, storages []*storage, weights int) ([]*tensor.Tensor, error) {
	tensors := make([]*tensor.Tensor, weights)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(l.Threads, runtime.GOMAXPROCS(0)))
	for _, s := range storages {
		group.Go(func() error { return l.loadStorage(ctx, s, tensors) })
	}
	if err := group.Wait(); err != nil {
		releaseAll(tensors)
		return nil, err
	}
	return tensors, nil
}

func (l *loader) loadStorage(ctx context.Context, st *storage, tensors []*tensor.Tensor) error {
	s := aten.NewScope()
	defer s.Close()
	s.Context().SetThreads(1) // since the storages are loaded side by side
	var whole *tensor.Tensor
	read := func(r io.Reader) error {
		whole = s.Adopt(l.pool.Read(watched{ctx, r, l}, st.dtype, []int{st.size / st.dtype.Size()}))
		return s.Err()
	}
	var err error
	if st.fake {
		err = read(zeros{})
	} else {
		err = l.archive.Read(st.entry, read)
	}
	if err != nil {
		return err
	}
	narrowed := st.matrix && l.DType != 0
	if narrowed {
		if whole = s.ToCopy(whole, with.DType(l.DType)); s.Err() != nil {
			return s.Err()
		}
	}
	for _, v := range st.views {
		if narrowed {
			v.dtype = l.DType
		}
		if tensors[v.weight], err = whole.ViewAs(v.dtype, v.sizes, v.strides, v.offset); err != nil {
			return fmt.Errorf("%w: entry %q: %w", ErrFormat, st.entry, err)
		}
	}
	return nil
}

// watched is a reader that reports progress, and stops once its context is done.
type watched struct {
	ctx    context.Context
	reader io.Reader
	loader *loader
}

func (w watched) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.reader.Read(p)
	if l := w.loader; l.Progress != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.done += n
		l.Progress(l.done, l.total)
	}
	return n, err
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func releaseAll(tensors []*tensor.Tensor) {
	for _, t := range tensors {
		t.Release()
	}
}
