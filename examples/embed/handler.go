package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
)

// The limits of one request.
const (
	maxBody  = 1 << 20
	maxTexts = 256
)

type request struct {
	Texts []string `json:"texts"`
}

type response struct {
	Vectors [][]float32 `json:"vectors"`
}

// handler serves POST /embed.
func handler(e *embedder) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /embed", func(w http.ResponseWriter, r *http.Request) {
		texts, err := readTexts(r.Body)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, fmt.Sprintf("the body is over %d bytes", maxBody), http.StatusRequestEntityTooLarge)
			return
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		vectors, err := e.embed(r.Context(), texts)
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			err = json.NewEncoder(w).Encode(response{vectors})
		}
		if err != nil && r.Context().Err() == nil {
			log.Print(err)
			http.Error(w, "the texts could not be embedded", http.StatusInternalServerError)
		}
	})
	return http.MaxBytesHandler(mux, maxBody)
}

func readTexts(body io.Reader) ([]string, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	var r request
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf(`want {"texts": ["..."]}: %w`, err)
	}
	if len(r.Texts) == 0 || len(r.Texts) > maxTexts {
		return nil, fmt.Errorf(`want 1 to %d "texts", not %d`, maxTexts, len(r.Texts))
	}
	return r.Texts, nil
}
