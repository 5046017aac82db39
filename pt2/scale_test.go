package pt2_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
)

// longPrograms each give the outputs of a program with about n nodes.
var longPrograms = map[string]func(k *sketch, n int) []string{
	"a weight and an output a node": func(k *sketch, n int) (outputs []string) {
		for y := tensorArg("x"); len(outputs) < n; outputs = append(outputs, y) {
			y = k.call("add.Tensor", "self", y, "other", k.weight())
		}
		return outputs
	},
	"untraceable nodes": func(k *sketch, n int) (outputs []string) {
		for y := tensorArg("x"); len(outputs) < n/2; outputs = append(outputs, y) {
			y = k.call("rand_like.default", "self", k.call("add.Tensor", "self", y, "other", k.weight()))
		}
		return outputs
	},
	"calls in place": func(k *sketch, n int) []string {
		y := tensorArg("x")
		for range n / 2 {
			y = k.call("relu_.default", "self", k.call("view.default", "self", y, "size", `{"as_ints": [4]}`))
		}
		return []string{y}
	},
}

// BenchmarkLongPrograms reports the time of a load and two runs for each node, which should not grow with their number.
func BenchmarkLongPrograms(b *testing.B) {
	s := aten.NewScope()
	defer s.Close()
	for _, name := range slices.Sorted(maps.Keys(longPrograms)) {
		for _, n := range []int{500, 5000, 50_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				var k sketch
				data := k.entries(longPrograms[name](&k, n)...).zip(b, "model", zip.Store)
				for b.Loop() {
					m, err := pt2.LoadBytes(b.Context(), data, pt2.Config{})
					if err != nil {
						b.Fatal(err)
					}
					timeRun(b, m, inputs{"x": s.Zeros([]int{4})})
					timeRun(b, m, inputs{"x": s.Zeros([]int{4})})
					m.Close()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/node")
			})
		}
	}
}

func nestedGraphs(depth int) string {
	graph := `{"nodes": []}`
	for range depth {
		graph = `{"nodes": [{"target": "torch.ops.higher_order.wrap_with_set_grad_enabled", "inputs": [` +
			`{"arg": {"as_bool": false}}, {"arg": {"as_graph": {"graph": ` + graph + `}}}]}]}`
	}
	return `{"schema_version": {"major": 8}, "graph_module": {"graph": ` + graph + `}}`
}

func TestLimitsAreNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it scans tens of megabytes")
	}
	var k sketch
	good := k.entries(k.call("neg.default", "self", k.weight()))
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n) + item + "]" }
	edited := func(name, old, replacement string) entries {
		e := maps.Clone(good)
		e[name] = strings.Replace(e[name], old, replacement, 1)
		return e
	}
	whole := func(text string) entries { return edited(program, good[program], text) }
	guards := list(`"`+strings.Repeat("s", 5000)+`"`, 500)
	var unknown sketch
	for i := range 501 {
		unknown.call(fmt.Sprint(strings.Repeat("x", 200), i))
	}
	for want, e := range map[string]entries{
		"nest more than 16":      whole(nestedGraphs(17)),
		"1000 levels":            whole(strings.Repeat("[", 1002)),
		"200000 nodes":           whole(strings.Repeat(`"target"`, 200_001)),
		"values in a list":       whole(list("0", 1_000_000)),
		"12000000 values$":       whole(strings.Repeat("{}", 12_000_001)),
		"bytes in a string":      whole(`"` + strings.Repeat(`\"`, 3<<20)),
		"bytes of expressions":   edited(program, "{", `{"guards_code": `+guards+","),
		"64 dimensions in v0":    edited(program, `[{"as_int": 4}]`, list("{}", 64)),
		"500 unsupported":        unknown.entries(),
		"unpacks to more than 1": edited(config, `{"as_int": 4}`, `{"as_int": 99999999999}`),
	} {
		_, err := pt2.LoadBytes(t.Context(), e.zip(t, "model", zip.Store), pt2.Config{})
		if !errors.Is(err, pt2.ErrLimit) || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %.200v, want a limit with %q", err, want)
		}
	}
}
