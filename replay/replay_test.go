package replay_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/casetest"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

func data(values ...float32) string { return base64.StdEncoding.EncodeToString(tensor.BytesOf(values)) }

// line returns a case whose first argument is the last two elements of the storage [1, 2, 0].
func line(op, moreArgs, outcome string) string {
	return fmt.Sprintf(`{"id": "x", "op": "aten::%s", "storages": [{"dtype": "float32", "data": %q}], `+
		`"args": [{"tensor": {"storage": 0, "shape": [2], "stride": [1], "offset": 1}}%s], "kwargs": {}, %s}`,
		op, data(1, 2, 0), moreArgs, outcome)
}

func result(alias string, values ...float32) string {
	return fmt.Sprintf(`"out": [{"tensor": {"dtype": "float32", "shape": [%d], "data": %q}%s}]`,
		len(values), data(values...), alias)
}

func parse(text string) (*replay.Case, error) {
	for c, err := range replay.Read(strings.NewReader(text)) {
		return c, err
	}
	return nil, errors.New("no case")
}

const alias = `, "alias": {"storage": 0, "stride": [1], "offset": 1}`

var (
	minusZero = float32(math.Copysign(0, -1))
	nan, inf  = float32(math.NaN()), float32(math.Inf(1))
)

// rules has cases, and part of the error of each one that must fail.
var rules = []struct{ name, text, want string }{
	{"equal", line("neg", "", result("", -2, minusZero)), ""},
	{"sign of zero", line("neg", "", result("", -2, 0)), "element [1] is -0.0, want 0.0"},
	{"either zero", line("neg", "", result("", -2, 0)+`, "atol": 1e-9`), ""},
	{"within tolerance", line("neg", "", result("", -2.1, 0)+`, "rtol": 0.05`), ""},
	{"past tolerance", line("neg", "", result("", -2.2, 0)+`, "rtol": 0.05`), "1 of 2 differ"},
	{"NaN and infinity", line("div.Scalar", `, {"int": 0}`, result("", inf, nan)), ""},
	{"finite for infinite", line("neg", "", result("", inf, 0)+`, "rtol": 1`), "want inf"},
	{"NaN for finite", line("mul.Scalar", `, {"float": "nan"}`, result("", 0, 0)+`, "atol": 1e30`), "is nan"},
	{"shape", line("neg", "", result("", -2)), "want float32[1]"},
	{"dtype", line("isnan", "", result("", 0, 0)), "got bool[2]"},
	{"unknown values", line("rand_like", "", `"out": [{"tensor": {"dtype": "float32", "shape": [2]}}]`), ""},
	{"unchecked result", line("neg", "", `"out": [null]`), ""},
	{"result count", line("neg", "", `"out": []`), "1 results, want 0"},
	{"number", line("sym_numel", "", `"out": [{"int": 2}]`), ""},
	{"wrong number", line("sym_numel", "", `"out": [{"int": 3}], "atol": 5`), "got 2, want 3"},
	{"list length", line("unbind.int", "", `"out": [{"list": [null]}]`), "want [None]"},
	{"alias", line("alias", "", result(alias, 2, 0)), ""},
	{"unwanted alias", line("alias", "", result("", 2, 0)), "want storage of its own"},
	{"missing alias", line("clone", "", result(alias, 2, 0)), "got storage of its own"},
	{"alias offset", line("alias", "", result(strings.Replace(alias, "1}", "0}", 1), 2, 0)), "offset 0"},
	{"written", line("zero_", "", result(alias, 0, 0)+fmt.Sprintf(`, "after": {"0": %q}`, data(1, 0, 0))), ""},
	{"written wrongly", line("zero_", "", result(alias, 0, 0)+fmt.Sprintf(`, "after": {"0": %q}`, data(0, 0, 0))),
		"after the call"},
	{"not grown", line("zero_", "", result(alias, 0, 0)+fmt.Sprintf(`, "after": {"0": %q}`, data(1, 0, 0, 0))),
		"has 3 elements"},
	{"random storage", line("zero_", "", result(alias, 0, 0)+`, "after": {"0": null}`), ""},
	{"changed input", line("zero_", "", result(alias, 0, 0)), "must not change, and element 1"},
	{"error", line("bitwise_not", "", `"error": "RuntimeError"`), ""},
	{"missing error", line("neg", "", `"error": "RuntimeError"`), "no error"},
	{"unwanted error", line("bitwise_not", "", `"out": [null]`), "invalid dtype"},
	{"unknown operator", line("nothing", "", `"error": "RuntimeError"`), "unknown operator"},
	{"view outside", strings.Replace(line("neg", "", `"error": "x"`), `"offset": 1`, `"offset": 2`, 1), "malformed"},
}

func TestRules(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	for _, test := range rules {
		c, err := parse(test.text)
		if err == nil {
			err = c.Run(s, "cpu")
		}
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestPanicIsNotARejection(t *testing.T) {
	remove, err := aten.Register("aten::neg", "cpu", func(*aten.Scope, *aten.Tensor) *aten.Tensor { panic("oops") })
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	c, _ := parse(line("neg", "", `"error": "RuntimeError"`))
	if err := c.Run(aten.NewScope(), "cpu"); !errors.Is(err, aten.ErrPanic) {
		t.Errorf("got %v", err)
	}
}

func TestMetaChecksShapesAlone(t *testing.T) {
	for text, want := range map[string]replay.Tally{
		line("neg", "", result("", 7, 7)):    {Passed: 1},
		line("neg", "", result("", 7)):       {Failed: 1},
		line("nonzero", "", `"out": [null]`): {Skipped: 1},
	} {
		c, _ := parse(text)
		var got replay.Tally
		if got.Count(c.Run(aten.NewScope(), "meta")); got != want {
			t.Errorf("%v: %v, want %v", c, got, want)
		}
	}
}

func TestMalformed(t *testing.T) {
	good := line("neg", "", result("", -2, 0))
	for _, change := range [][2]string{
		{`"storage": 0`, `"storage": 1`}, {`"stride": [1]`, `"stride": []`}, {`"shape": [2]`, `"shape": [-2]`},
		{`"float32"`, `"complex64"`}, {`"float32"`, `"float64"`}, {`"op": "aten::neg"`, `"op": ""`}, {`"out"`, `"put"`},
		{`"kwargs": {}`, `"after": {"3": null}`}, {`"kwargs": {}`, `"kwargs": {"a": {}}`}, {`}]}`, `}]`},
		{`"kwargs": {}`, `"kwargs": {"a": {"list": [{"int": 1}, null]}}`},
		{`"kwargs": {}`, `"kwargs": {"a": {"int": 1.5}}`},
		{`"kwargs": {}`, `"kwargs": {"a": {"list": [{"list": []}]}}`}, {`[2], "data"`, `[3], "data"`},
	} {
		_, err := parse("\n" + strings.Replace(good, change[0], change[1], 1))
		if !errors.Is(err, replay.ErrFormat) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("with %s: got %v", change[1], err)
		}
	}
}

func encode(t *testing.T, c *replay.Case) string {
	t.Helper()
	var text strings.Builder
	if err := replay.Write(&text, c); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestWrittenCasesStillPass(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	for _, c := range casetest.Own(t) {
		text := encode(t, c)
		again, err := parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if err := again.Run(s, "cpu"); err != nil || encode(t, again) != text {
			t.Errorf("%s changed: %v", text, err)
		}
	}
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	if _, err := replay.Files(dir); err == nil {
		t.Error("an empty folder is no error")
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprintf(w, "%s\nnonsense\n%[1]s\n", rules[0].text)
	if err := errors.Join(w.Close(),
		os.WriteFile(filepath.Join(dir, "renamed.jsonl"), packed.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "cut.jsonl.gz"), packed.Bytes()[:12], 0o600),
		os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	files, err := replay.Files(dir)
	if err != nil || len(files) != 2 {
		t.Fatalf("Files = %v, %v", files, err)
	}
	var got replay.Tally
	for _, file := range files {
		for _, err := range replay.ReadFile(file) {
			got.Count(err)
		}
	}
	if want := (replay.Tally{Passed: 2, Failed: 2}); got != want {
		t.Errorf("read %v, want %v", got, want)
	}
}

// FuzzRead checks that any text is refused or is a case that can be written, read again and checked.
func FuzzRead(f *testing.F) {
	for _, test := range rules {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parse(text)
		if err != nil {
			return
		}
		if _, err := parse(encode(t, c)); err != nil {
			t.Errorf("%v cannot be read again: %v", c, err)
		}
		pool, _ := aten.Pool("cpu")
		pool.SetLimit(16 << 20)
		defer pool.SetLimit(0)
		s := aten.NewScope()
		defer s.Close()
		if err := c.Run(s, "cpu"); errors.Is(err, aten.ErrPanic) {
			t.Errorf("%v: %v", c, err)
		}
	})
}
