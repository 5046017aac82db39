// Classify says what is in a picture.
//
//	go run ./examples/classify examples/classify/triangle.jpg
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"log"
	"os"
	"strconv"

	"github.com/aten/aten"
	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/pt2"
	"github.com/aten/aten/vision"
)

//go:embed shapes.pt2
var shapes []byte

func main() {
	log.SetFlags(0)
	modelPath := flag.String("model", "", "an archive from export.py (default: a small one that knows three shapes)")
	device := flag.String("device", "cpu", "cpu or vulkan")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: classify [-model FILE] [-device NAME] PICTURE")
	}
	if err := run(context.Background(), os.Stdout, *modelPath, *device, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer, modelPath, device, picturePath string) error {
	picture, err := readPicture(picturePath)
	if err != nil {
		return err
	}
	var model *pt2.Model
	if config := (pt2.Config{Device: device}); modelPath == "" {
		model, err = pt2.LoadBytes(ctx, shapes, config)
	} else {
		model, err = pt2.Load(ctx, modelPath, config)
	}
	if err != nil {
		return err
	}
	defer model.Close()
	return classify(ctx, w, model, picture)
}

func readPicture(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	picture, _, err := image.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return picture, nil
}

// classify writes the five likeliest labels.
func classify(ctx context.Context, w io.Writer, model *pt2.Model, picture image.Image) error {
	var about struct {
		Preset vision.Preset
		Labels []string
	}
	text, ok := model.Info().Extra["classify.json"]
	if !ok || len(model.Info().Inputs) != 1 {
		return errors.New("the model lacks the labels that export.py saves with it, or takes more than a picture")
	}
	if err := json.Unmarshal(text, &about); err != nil {
		return fmt.Errorf("the model's classify.json: %w", err)
	}

	s := aten.NewScope()
	defer s.Close()
	batch := s.Unsqueeze(about.Preset.Apply(s, s.Adopt(vision.FromImage(picture))), 0)
	if s.Err() != nil {
		return s.Err()
	}
	outputs, err := model.RunIn(ctx, s, map[string]*aten.Tensor{model.Info().Inputs[0].Name: batch})
	if err != nil {
		return err
	}
	logits := s.Flatten(outputs[0])
	if logits.Numel() != len(about.Labels) {
		return fmt.Errorf("the model gives %d scores, and has %d labels", logits.Numel(), len(about.Labels))
	}
	best, indices := s.Topk(s.Softmax(logits, 0), min(5, len(about.Labels)))
	if s.Err() != nil {
		return s.Err()
	}
	labels, err := aten.ToSlice[int](indices)
	if err != nil {
		return err
	}
	for at, probability := range aten.Elements[float32](s, best) {
		quoted := strconv.Quote(about.Labels[labels[at[0]]]) // a label from a file must not drive the terminal
		fmt.Fprintf(w, "%5.1f%%  %s\n", 100*probability, quoted[1:len(quoted)-1])
	}
	return s.Err()
}
