// Generate continues a line of text a token at a time, with a model that keeps a key-value cache.
//
//	go run ./examples/generate "The early"
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"iter"
	"log"
	"os"
	"strings"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/pt2"
)

//go:embed proverbs.pt2
var proverbs []byte

func main() {
	log.SetFlags(0)
	modelPath := flag.String("model", "", "an archive from export.py (default: a small one that knows twelve proverbs)")
	device := flag.String("device", "cpu", "cpu or vulkan")
	temperature := flag.Float64("temperature", 0, "how freely to sample; 0 always takes the likeliest token")
	flag.Parse()

	ctx, prompt := context.Background(), strings.Join(flag.Args(), " ")
	var model *pt2.Model
	var err error
	if config := (pt2.Config{Device: *device}); *modelPath == "" {
		model, err = pt2.LoadBytes(ctx, proverbs, config)
	} else {
		model, err = pt2.Load(ctx, *modelPath, config)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	fmt.Print(prompt)
	for token, err := range generate(ctx, model, prompt, *temperature) {
		if err == nil {
			_, err = os.Stdout.Write([]byte{token})
		}
		if err != nil {
			log.Fatal("\n", err)
		}
	}
	fmt.Println()
}

// endOfLine comes before a line and after it. The model's tokens are bytes.
const endOfLine = '\n'

// generate yields the tokens that follow prompt, until the line ends or the cache is full.
// Any number of goroutines may generate from one model.
func generate(ctx context.Context, model *pt2.Model, prompt string, temperature float64) iter.Seq2[byte, error] {
	return func(yield func(byte, error) bool) {
		inputs := model.Info().Inputs
		if len(inputs) != 2 || len(inputs[1].Dims) != 1 {
			yield(0, fmt.Errorf("the model takes %v, not the tokens and positions of export.py's", inputs))
			return
		}
		capacity := inputs[1].Dims[0].Max
		if len(prompt) >= capacity {
			yield(0, fmt.Errorf("the prompt has %d bytes, and the model takes %d", len(prompt), capacity-1))
			return
		}
		cache, err := model.NewSession()
		if err != nil {
			yield(0, err)
			return
		}
		defer cache.Close()

		// The first run takes the whole prompt. Each later one takes only the newest token.
		unseen := append([]byte{endOfLine}, prompt...)
		for position := 0; position < capacity; {
			token, err := next(ctx, cache, unseen, position, temperature)
			if token == endOfLine || !yield(token, err) || err != nil {
				return
			}
			position, unseen = position+len(unseen), []byte{token}
		}
	}
}

// next adds tokens to the cache from a position on, and chooses the one after them.
func next(ctx context.Context, cache *pt2.Session, tokens []byte, position int, temperature float64) (byte, error) {
	s := aten.NewScope()
	defer s.Close()
	outputs, err := cache.RunIn(ctx, s, map[string]*aten.Tensor{
		"tokens":    s.ToDType(s.Adopt(aten.FromSlice(tokens, 1, len(tokens))), aten.Int64),
		"positions": s.ArangeStart(position, position+len(tokens)),
	})
	if err != nil {
		return 0, err
	}
	logits := s.Index(outputs[0], aten.At(0), aten.At(-1))
	if temperature > 0 {
		// The greatest logit after adding Gumbel noise is a sample of their softmax.
		noise := s.Neg(s.Log(s.Neg(s.Log(s.RandLike(logits)))))
		logits = s.Add(s.DivScalar(logits, temperature), noise)
	}
	return byte(s.Item(s.Argmax(logits)).Int()), s.Err()
}
