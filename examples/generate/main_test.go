package main

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
)

func load(t *testing.T) *pt2.Model {
	t.Helper()
	model, err := pt2.LoadBytes(t.Context(), proverbs, pt2.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model
}

func complete(t *testing.T, model *pt2.Model, prompt string, temperature float64) (string, error) {
	line := []byte(prompt)
	for token, err := range generate(t.Context(), model, prompt, temperature) {
		if err != nil {
			return "", err
		}
		line = append(line, token)
	}
	return string(line), nil
}

// A byte alone does not say which comes next, so this needs a cache for each goroutine.
func TestRecitesEveryProverbAtOnce(t *testing.T) {
	model := load(t)
	text, err := os.ReadFile("proverbs.txt")
	if err != nil {
		t.Fatal(err)
	}
	var reciters sync.WaitGroup
	for want := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
		reciters.Go(func() {
			if got, err := complete(t, model, want[:6], 0); got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
	reciters.Wait()
}

func TestSamplingVaries(t *testing.T) {
	model, lines := load(t), map[string]bool{}
	aten.Seed(1)
	for range 6 {
		line, err := complete(t, model, "", 1)
		if err != nil {
			t.Fatal(err)
		}
		lines[line] = true
	}
	if len(lines) < 3 {
		t.Errorf("six samples gave only %v", lines)
	}
}

func TestStaysWithinTheCache(t *testing.T) {
	model := load(t)
	if line, err := complete(t, model, strings.Repeat("e", 63), 0); err != nil || len(line) > 64 {
		t.Errorf("the longest prompt gave %q, %v", line, err)
	}
	if _, err := complete(t, model, strings.Repeat("e", 64), 0); err == nil {
		t.Error("a prompt that cannot fit was taken")
	}
}
