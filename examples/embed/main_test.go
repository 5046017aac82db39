package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

var benchModel = flag.String("archive", "", "the model to benchmark, in place of the small one")

// A recorded case is what transformers makes of a text.
type recorded struct {
	Text          string
	IDs, CasedIDs []int
	Vector        []float32
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cases(t testing.TB) (all []recorded) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/cases.json")), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func idleEmbedder(t testing.TB, path string) *embedder {
	model := must(load(t.Context(), path, "cpu"))
	t.Cleanup(model.Close)
	return must(newEmbedder(model))
}

func start(t testing.TB, path string) *httptest.Server {
	e := idleEmbedder(t, path)
	go e.work(t.Context())
	server := httptest.NewServer(handler(e))
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 64
	t.Cleanup(server.Close)
	return server
}

func post(server *httptest.Server, body []byte) (status int, vectors [][]float32) {
	reply := must(server.Client().Post(server.URL+"/embed", "application/json", bytes.NewReader(body)))
	defer reply.Body.Close() //nolint:errcheck // it is only read
	var r response
	if reply.StatusCode == http.StatusOK && json.NewDecoder(reply.Body).Decode(&r) != nil {
		return 0, nil
	}
	return reply.StatusCode, r.Vectors
}

func TestIDsMatchTransformers(t *testing.T) {
	e, cased := idleEmbedder(t, ""), must(parseTokenizer(must(os.ReadFile("testdata/cased.json"))))
	for _, c := range cases(t) {
		if got := e.tokenizer.encode(c.Text, e.maxLength); !slices.Equal(got, c.IDs) {
			t.Errorf("%.40q: got %v, want %v", c.Text, got, c.IDs)
		}
		if got := cased.encode(c.Text, e.maxLength); !slices.Equal(got, c.CasedIDs) {
			t.Errorf("%.40q, cased: got %v, want %v", c.Text, got, c.CasedIDs)
		}
	}
}

func TestIncompleteTokenizersAreRefused(t *testing.T) {
	whole := string(must(os.ReadFile("testdata/cased.json")))
	for _, key := range []string{"unk_token", "max_input_chars_per_word", "added_tokens", "normalizer"} {
		if _, err := parseTokenizer([]byte(strings.Replace(whole, key, "other", 1))); err == nil {
			t.Errorf("a tokenizer with no %s was taken", key)
		}
	}
}

func TestConcurrentVectorsMatchTransformers(t *testing.T) {
	server, all := start(t, ""), cases(t)
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }
	var clients sync.WaitGroup
	for i := range all {
		clients.Go(func() {
			var r request
			for _, c := range all[i:] {
				r.Texts = append(r.Texts, c.Text)
			}
			status, vectors := post(server, must(json.Marshal(r)))
			if len(vectors) != len(r.Texts) {
				t.Errorf("status %d, with %d vectors for %d texts", status, len(vectors), len(r.Texts))
			}
			for k, got := range vectors {
				if c := all[i+k]; !slices.EqualFunc(got, c.Vector, near) {
					t.Errorf("%.40q: got %v, want %v", c.Text, got, c.Vector)
				}
			}
		})
	}
	clients.Wait()
}

func TestBadRequests(t *testing.T) {
	server := start(t, "")
	for body, want := range map[string]int{
		``: 400, `{"texts": "one"}`: 400, `{"text": ["a"]}`: 400, `{"texts": ["a"]} more`: 400,
		`{"texts": [` + strings.Repeat(`"",`, maxTexts) + `""]}`: 400,
		`{"texts": ["` + strings.Repeat("a", maxBody) + `"]}`:    413,
		"{\"texts\": [\"not UTF-8: \xff\"]}":                     200,
	} {
		if got, _ := post(server, []byte(body)); got != want {
			t.Errorf("%.40q: got status %d, want %d", body, got, want)
		}
	}
}

func TestACallerCanLeave(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	leave()
	if _, err := idleEmbedder(t, "").embed(ctx, make([]string, 2*maxBatch)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkService times requests of one short text each, through HTTP.
func BenchmarkService(b *testing.B) {
	server, body := start(b, *benchModel), must(json.Marshal(request{[]string{cases(b)[0].Text}}))
	for _, clients := range []int{1, 8, 64} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			var group sync.WaitGroup
			for client := range clients {
				group.Go(func() {
					for i := client; i < b.N; i += clients {
						if status, _ := post(server, body); status != http.StatusOK {
							b.Error("status", status)
						}
					}
				})
			}
			group.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}
