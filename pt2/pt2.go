// Package pt2 loads and runs models that were saved with torch.export.save, by PyTorch 2.9 or later.
//
//	model, err := pt2.Load(ctx, "model.pt2", pt2.Config{Device: "cpu"})
//	defer model.Close()
//	outputs, err := model.Run(ctx, map[string]*aten.Tensor{"x": x})
//
// A model runs as a fused and replayed graph: see package graph. Its operators come from the
// dispatcher's table, so those that a program defines are found too. Nothing is ever unpickled.
package pt2

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/graph"
	"github.com/aten/aten/pt2/internal/archive"
	_ "github.com/aten/aten/pt2/internal/extension" // for its operators
	"github.com/aten/aten/tensor"
)

// Causes of failure, for use with [errors.Is]. Wrong inputs give aten.ErrArgument, ErrDType or ErrShape.
var (
	ErrFormat      = archive.ErrFormat                                 // the file is damaged, or something else
	ErrLimit       = archive.ErrLimit                                  // it is too large, or nests too deeply
	ErrUnsupported = errors.New("the model needs what is unsupported") // see Info.Unsupported
	ErrClosed      = graph.ErrClosed                                   // the model or the session was closed
)

// Config says how to load a model. The zero Config loads it as it is, onto the CPU.
type Config struct {
	// Device is where the model runs, such as "cpu" or "vulkan:1", wherever it was at export.
	Device string
	// DType, if it is Float16 or BFloat16, is what float32 matrices, filters and caches are converted to. Products,
	// convolutions and attention then work in that dtype. Inputs and outputs keep their own.
	DType aten.DType
	// Threads, if it is not 0, is the most threads of the host that loading, or any one run, keeps busy.
	Threads int
	// MemoryLimit, if it is not 0, caps the bytes of the weights as they are stored, the state of all sessions, the
	// work of all runs and the outputs that have not been released. Past it, a load or a run gives aten.ErrOutOfMemory.
	// It takes the place of the limit of a scope that the model runs in.
	MemoryLimit int
	// Progress, if not nil, is called as the weights are read, one call at a time. It counts bytes.
	Progress func(done, total int)
}

// Load loads the archive at path. It is done with the file when it returns.
func Load(ctx context.Context, path string, config Config) (*Model, error) {
	return fromFile(path, func(r io.ReaderAt, size int64) (*Model, error) { return LoadReader(ctx, r, size, config) })
}

// LoadBytes loads an archive from memory, such as an embedded file. It does not keep data.
func LoadBytes(ctx context.Context, data []byte, config Config) (*Model, error) {
	return LoadReader(ctx, bytes.NewReader(data), int64(len(data)), config)
}

// LoadReader loads the archive in the first size bytes of r. It does not keep r.
func LoadReader(ctx context.Context, r io.ReaderAt, size int64, config Config) (*Model, error) {
	if config.DType == aten.Float32 {
		config.DType = 0
	}
	if config.DType != 0 && !config.DType.IsHalf() {
		return nil, fmt.Errorf("%w: a model can be loaded as float16 or bfloat16, not as %v",
			aten.ErrDType, config.DType)
	}
	if config.Threads < 0 || config.MemoryLimit < 0 {
		return nil, fmt.Errorf("%w: Threads and MemoryLimit must not be negative", aten.ErrArgument)
	}
	pool, err := aten.Pool(cmp.Or(config.Device, "cpu"))
	if err != nil {
		return nil, err
	}
	a, p, storages, err := open(r, size, pool.Device(), config.DType)
	if err != nil {
		return nil, err
	}
	if len(p.info.Unsupported) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrUnsupported, strings.Join(p.info.Unsupported, ", "))
	}
	budget, err := budgetFor(storages, config)
	if err != nil {
		return nil, err
	}
	l := loader{archive: a, pool: pool, Config: config, total: p.info.WeightBytes}
	weights, err := l.load(ctx, storages, len(p.weights))
	if err != nil {
		return nil, err
	}
	p.weights = nil // which hold on to the archive's descriptions of tensors
	m := newModel(p, pool, storages, weights)
	m.threads, m.budget = config.Threads, budget
	return m, nil
}

// budgetFor returns what the weights leave of the limit on memory, or nil if there is none.
func budgetFor(storages []*storage, config Config) (*tensor.Budget, error) {
	if config.MemoryLimit == 0 {
		return nil, nil
	}
	total := 0
	for _, s := range storages {
		if total += s.size; s.matrix && config.DType != 0 {
			total -= s.size / 2
		}
	}
	if total > config.MemoryLimit {
		return nil, fmt.Errorf("%w: the weights take %d bytes, and the limit is %d",
			aten.ErrOutOfMemory, total, config.MemoryLimit)
	}
	return tensor.NewBudget(config.MemoryLimit - total), nil
}

// Inspect describes the archive at path without reading its weights. What is unsupported is not an error here.
func Inspect(path string) (*Info, error) {
	return fromFile(path, func(r io.ReaderAt, size int64) (*Info, error) {
		_, p, _, err := open(r, size, tensor.CPU, 0)
		if err != nil {
			return nil, err
		}
		return &p.info, nil
	})
}

// open reads all of an archive but its weights.
func open(r io.ReaderAt, size int64, device tensor.Device, narrow tensor.DType) (
	a *archive.Archive, p *program, storages []*storage, err error,
) {
	if a, err = archive.Open(r, size); err != nil {
		return nil, nil, nil, err
	}
	if p, err = translate(a, device, narrow); err != nil {
		return nil, nil, nil, err
	}
	storages, err = p.storages(a)
	for _, s := range storages {
		p.info.WeightBytes += s.size
	}
	return a, p, storages, err
}

func fromFile[T any](path string, read func(io.ReaderAt, int64) (*T, error)) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it is only read
	stat, err := f.Stat()
	if err != nil {
		return nil, err
	}
	result, err := read(f, stat.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}
