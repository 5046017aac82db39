package main

import (
	"context"
	"io"
	"log"
	"os"
	"strings"
	"testing"
)

// The figures are those that export.py prints, from Pillow and PyTorch.
func Example() {
	for _, picture := range []string{"circle.png", "triangle.jpg"} {
		if err := run(context.Background(), os.Stdout, "", "cpu", picture); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	//  99.5%  circle
	//   0.5%  square
	//   0.0%  triangle
	//  99.5%  triangle
	//   0.5%  square
	//   0.0%  circle
}

func TestWrongFiles(t *testing.T) {
	for _, c := range []struct{ model, picture, want string }{
		{"shapes.pt2", "main.go", "main.go: image: unknown format"},
		{"../digits/digits.pt2", "square.png", "lacks the labels"},
	} {
		err := run(t.Context(), io.Discard, c.model, "cpu", c.picture)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
