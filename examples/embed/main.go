// Embed is an HTTP service that turns texts into vectors.
//
//	go run ./examples/embed
//	curl 127.0.0.1:8080/embed -d '{"texts": ["The gopher is running."]}'
package main

import (
	"context"
	_ "embed"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/aten/aten/backend/vulkan"
	"github.com/aten/aten/pt2"
)

//go:embed small.pt2
var small []byte

func main() {
	log.SetFlags(0)
	modelPath := flag.String("model", "", "an archive from export.py (default: a small untrained one)")
	device := flag.String("device", "cpu", "cpu or vulkan")
	address := flag.String("listen", "127.0.0.1:8080", "where to listen; the service asks for no credentials")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *modelPath, *device, *address); err != nil {
		log.Fatal(err)
	}
}

func load(ctx context.Context, path, device string) (*pt2.Model, error) {
	if path == "" {
		return pt2.LoadBytes(ctx, small, pt2.Config{Device: device})
	}
	return pt2.Load(ctx, path, pt2.Config{Device: device})
}

// run serves until ctx is done, and then finishes the requests that it has.
func run(ctx context.Context, modelPath, device, address string) error {
	model, err := load(ctx, modelPath, device)
	if err != nil {
		return err
	}
	defer model.Close()
	e, err := newEmbedder(model)
	if err != nil {
		return err
	}
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	go e.work(working)

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("listening on http://%v/embed", listener.Addr())
	server := &http.Server{Handler: handler(e), ReadTimeout: 30 * time.Second, WriteTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		patience, cancel := context.WithTimeout(working, 10*time.Second)
		defer cancel()
		return server.Shutdown(patience)
	}
}
