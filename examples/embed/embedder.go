package main

import (
	"context"
	"errors"
	"math/bits"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
)

// The model makes a plan for each shape of input, so shapes are kept few:
// a batch's size is a power of two, and its length is a multiple of lengthStep.
const (
	maxBatch   = 32
	lengthStep = 8
)

// An embedder turns texts into vectors. Texts that arrive while the model is busy share its next runs,
// so a lone request waits for nothing, and many get the speed of batches.
type embedder struct {
	model     *pt2.Model
	tokenizer *tokenizer
	maxLength int
	jobs      chan job
}

// A job is one text on its way to the model.
type job struct {
	ctx    context.Context
	ids    []int
	vector *[]float32
	done   chan<- error // with room for the answer
}

func newEmbedder(model *pt2.Model) (*embedder, error) {
	info := model.Info()
	description, ok := info.Extra["tokenizer.json"]
	if !ok {
		return nil, errors.New("the model lacks the tokenizer.json that export.py saves with it")
	}
	t, err := parseTokenizer(description)
	if err != nil {
		return nil, err
	}
	if len(info.Inputs) != 2 || len(info.Inputs[0].Dims) != 2 {
		return nil, errors.New("the model does not take the ids and the mask that export.py's do")
	}
	return &embedder{model, t, info.Inputs[0].Dims[1].Max, make(chan job, maxBatch)}, nil
}

// embed returns a vector for each text. Any number of goroutines may call it, while another calls work.
func (e *embedder) embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, done := make([][]float32, len(texts)), make(chan error, len(texts))
	for i, text := range texts {
		select {
		case e.jobs <- job{ctx, e.tokenizer.encode(text, e.maxLength), &vectors[i], done}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for range texts {
		select {
		case err := <-done:
			if err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return vectors, nil
}

// work runs the model on jobs until ctx is done. It alone takes them.
func (e *embedder) work(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case j := <-e.jobs:
			waiting := []job{j}
			for range min(len(e.jobs), maxBatch-1) {
				waiting = append(waiting, <-e.jobs)
			}
			e.answer(ctx, waiting)
		}
	}
}

// answer runs texts of like length together, and skips those whose callers have left.
func (e *embedder) answer(ctx context.Context, waiting []job) {
	byLength := map[int][]job{}
	for _, j := range waiting {
		if j.ctx.Err() == nil {
			length := min((len(j.ids)+lengthStep-1)/lengthStep*lengthStep, e.maxLength)
			byLength[length] = append(byLength[length], j)
		}
	}
	for length, jobs := range byLength {
		for len(jobs) > 0 {
			batch := jobs[:1<<(bits.Len(uint(len(jobs)))-1)]
			err := e.run(ctx, batch, length)
			for _, j := range batch {
				j.done <- err
			}
			jobs = jobs[len(batch):]
		}
	}
}

// run pads the texts of a batch to one length, and stores their vectors.
func (e *embedder) run(ctx context.Context, batch []job, length int) error {
	ids, mask := make([]int, len(batch)*length), make([]int, len(batch)*length)
	for row, j := range batch {
		for i, id := range j.ids {
			ids[row*length+i], mask[row*length+i] = id, 1
		}
	}
	s := aten.NewScope()
	defer s.Close()
	outputs, err := e.model.RunIn(ctx, s, map[string]*aten.Tensor{
		"ids":  s.Adopt(aten.Wrap(ids, len(batch), length)),
		"mask": s.Adopt(aten.Wrap(mask, len(batch), length)),
	})
	if err != nil {
		return err
	}
	vectors, err := aten.ToNested[[][]float32](outputs[0])
	for row, vector := range vectors {
		*batch[row].vector = vector
	}
	return err
}
