package pt2_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/pt2"
)

// The models that testdata/export.py writes.
const (
	images  folder = "testdata/images"
	text    folder = "testdata/text_core"
	counter folder = "testdata/counter"
	control folder = "testdata/control"
)

const (
	program = "models/model.json"
	config  = "data/weights/model_weights_config.json"
)

// entries are the files of an archive, by their path under its root folder.
type entries map[string]string

func (f folder) entries(tb testing.TB) entries {
	tb.Helper()
	z, err := zip.OpenReader(f.archive())
	if err != nil {
		tb.Fatal(err)
	}
	all := entries{}
	for _, file := range z.File {
		data, err := fs.ReadFile(z, file.Name)
		if err != nil {
			tb.Fatal(err)
		}
		all[strings.TrimPrefix(file.Name, "model/")] = string(data)
	}
	if err := z.Close(); err != nil {
		tb.Fatal(err)
	}
	return all
}

// with returns e with each match of a pattern in one entry replaced.
func (e entries) with(tb testing.TB, name, pattern, replacement string) entries {
	tb.Helper()
	changed := maps.Clone(e)
	if changed[name] = regexp.MustCompile(pattern).ReplaceAllString(e[name], replacement); changed[name] == e[name] {
		tb.Fatalf("%s has no %s", name, pattern)
	}
	return changed
}

func (e entries) zip(tb testing.TB, root string, method uint16) []byte {
	tb.Helper()
	var data bytes.Buffer
	z := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(e)) {
		w, err := z.CreateHeader(&zip.FileHeader{Name: path.Join(root, name), Method: method})
		if err == nil {
			_, err = w.Write([]byte(e[name]))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := z.Close(); err != nil {
		tb.Fatal(err)
	}
	return data.Bytes()
}

func (e entries) load(t *testing.T) *pt2.Model {
	t.Helper()
	m, err := pt2.LoadBytes(t.Context(), e.zip(t, "renamed", zip.Deflate), pt2.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	return m
}

func TestRezippedAndCUDAArchivesLoadTheSame(t *testing.T) {
	images.check(t, images.entries(t).load(t), images.tolerance(t), false)
	fromWindows := entries{}
	for name, data := range images.entries(t) {
		fromWindows[strings.ReplaceAll(name, "/", `\`)] = data
	}
	images.check(t, fromWindows.load(t), images.tolerance(t), false)
	onCUDA := text.entries(t).with(t, program, `"type": "cpu", "index": null`, `"type": "cuda", "index": 1`)
	text.check(t, onCUDA.load(t), text.tolerance(t), false)
}

func TestUsersOperatorsAreFound(t *testing.T) {
	op, err := aten.Define("mylib::squash(Tensor self) -> Tensor", func(s *aten.Scope, self *aten.Tensor) *aten.Tensor {
		return s.Tanh(self)
	})
	if err != nil {
		t.Fatal(err)
	}
	defer op.Undefine()
	control.check(t, control.entries(t).with(t, program, `aten\.tanh`, "mylib.squash").load(t), control.tolerance(t),
		false)
}

func TestWeightsSavedWithoutDataAreZeros(t *testing.T) {
	e := counter.entries(t)
	for name, data := range e {
		if strings.HasPrefix(name, "data/weights/weight_") && strings.Trim(data, "\x00") == "" {
			e = e.with(t, name, `\x00`, "")
		}
	}
	counter.check(t, e.load(t), counter.tolerance(t), false)
}

func TestTheFileIsNotKept(t *testing.T) {
	file := path.Join(t.TempDir(), "model.pt2")
	data := images.entries(t).zip(t, "model", zip.Store)
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	var done, total int
	m, err := pt2.Load(t.Context(), file, pt2.Config{Progress: func(d, t int) { done, total = d, t }})
	if err = errors.Join(err, os.WriteFile(file, make([]byte, len(data)), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	images.check(t, m, images.tolerance(t), false)
	if done != total || total != m.Info().WeightBytes {
		t.Errorf("progress ended at %d of %d, for %d bytes", done, total, m.Info().WeightBytes)
	}
}

func TestBadArchivesAreNamed(t *testing.T) {
	good := images.entries(t)
	zipped := func(e entries) []byte { return e.zip(t, "model", zip.Store) }
	edited := func(name, pattern, replacement string) []byte {
		return zipped(good.with(t, name, pattern, replacement))
	}
	// How a record of the zip file's directory starts, up to its method of compression.
	const storedEntry, bzip2Entry = "PK\x01\x02\x14\x00\x14\x00\x08\x00\x00", "PK\x01\x02\x14\x00\x14\x00\x08\x00\x0c"
	whole := zipped(good)
	flipped := slices.Clone(whole)
	flipped[bytes.Index(whole, []byte(good["data/weights/weight_0"]))] ^= 1
	for _, c := range []struct {
		data  []byte
		cause error
		want  string
	}{
		{nil, pt2.ErrFormat, "empty"},
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), pt2.ErrFormat, "git lfs pull"},
		{[]byte("\x80\x02\x8a\x0a\x6c\xfc"), pt2.ErrFormat, "torch.save"},
		{[]byte("\x02\x00\x00\x00\x00\x00\x00\x00{}"), pt2.ErrFormat, "safetensors"},
		{[]byte("\x1f\x8b\x08"), pt2.ErrFormat, "gzip; unpack it"},
		{zipped(entries{"model.pt2": ""}), pt2.ErrFormat, "inside; unpack it"},
		{bytes.ReplaceAll(whole, []byte(storedEntry), []byte(bzip2Entry)), pt2.ErrFormat, "use deflate"},
		{whole[:len(whole)/2], pt2.ErrFormat, "cut short"},
		{flipped, pt2.ErrFormat, "weight_0.*damaged"},
		{zipped(entries{"data.pkl": ""}), pt2.ErrFormat, "torch.save"},
		{zipped(entries{"data.pkl": "", "constants.pkl": ""}), pt2.ErrFormat, "TorchScript"},
		{zipped(entries{"serialized_exported_program.json": ""}), pt2.ErrFormat, `before PyTorch 2\.9`},
		{zipped(entries{"archive_format": "", program: "", "data/weights/model.pt": ""}), pt2.ErrFormat,
			`export\.load\(old\)`},
		{zipped(entries{"archive_format": "", "data/aotinductor/model/a.so": ""}), pt2.ErrFormat, "AOTInductor"},
		{edited("byteorder", "little", "big"), pt2.ErrFormat, "byte order"},
		{edited(program, `"major": 8`, `"major": 9`), pt2.ErrFormat, `version is 9\.`},
		{edited(program, `"name": "self", "arg": {"as_tensor": {"name": "`, "${0}no"), pt2.ErrFormat, "used before"},
		{edited(config, `"storage_offset": {"as_int": 0`, `"storage_offset": {"as_int": 9`), pt2.ErrFormat,
			"storage has"},
		{edited(config, `"weight_0"`, `"../../weight_0"`), pt2.ErrFormat, "lacks the entry"},
		{edited(config, `"use_pickle": false`, `"use_pickle": true`), pt2.ErrUnsupported, "pickled"},
		{edited(config, `"dtype": 7`, `"dtype": 10`), pt2.ErrUnsupported, "complex64"},
		{edited(program, `aten\.(relu_|cat)\.`, "aten.no_${1}."), pt2.ErrUnsupported, "aten::no_cat, aten::no_relu_$"},
	} {
		_, err := pt2.LoadBytes(t.Context(), c.data, pt2.Config{})
		if !errors.Is(err, c.cause) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("got %v, want %v with %q", err, c.cause, c.want)
		}
	}
}

func TestBadConfigs(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pt2.Load(canceled, images.archive(), pt2.Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled load gives %v", err)
	}
	for want, config := range map[error]pt2.Config{
		aten.ErrDevice: {Device: "cuda"}, aten.ErrDType: {DType: aten.Int8},
		aten.ErrArgument: {Threads: -1}, aten.ErrOutOfMemory: {MemoryLimit: 100},
	} {
		if _, err := pt2.Load(t.Context(), images.archive(), config); !errors.Is(err, want) {
			t.Errorf("%+v gives %v", config, err)
		}
	}
}

func TestInspect(t *testing.T) {
	for f, want := range map[folder]string{
		images:  `^x x float32\[s\d+ ≤ 8, 3, 4 ≤ 2\*s\d+ ≤ 32, 6\]; 0  float32\[s\d+ ≤ 8, 5\]; \[\]$`,
		text:    `^ids ids int64\[.*, 3 ≤ s\d+ ≤ 16\]; mask .*; 0 \['logits'\] .*; 2 \['more'\]\[1\] number; \[\]$`,
		counter: `^x x float32\[1, 4\]; total total float32\[4\] written; .*; \[history step\]$`,
	} {
		info, err := pt2.Inspect(f.archive())
		if err != nil {
			t.Fatal(err)
		}
		var got string
		for _, s := range slices.Concat(info.Inputs, info.Outputs) {
			got += fmt.Sprintf("%s %s %s%s; ", s.Name, s.Path, s.Type(), map[bool]string{true: " written"}[s.Written])
		}
		if got += fmt.Sprint(info.State); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s is described as %s", f, got)
		}
		if labels := string(info.Extra["labels.txt"]); labels != "cat\ndog\n" {
			t.Errorf("%s has the labels %q", f, labels)
		}
	}
}

// tryArchive loads data and runs it, which may fail in any way but a panic.
func tryArchive(t *testing.T, data []byte, inputs map[string]*aten.Tensor) {
	m, err := pt2.LoadBytes(t.Context(), data, pt2.Config{MemoryLimit: 1 << 20})
	if err == nil {
		defer m.Close()
		s := aten.NewScope()
		defer s.Close()
		_, err = m.RunIn(t.Context(), s, inputs)
	}
	if errors.Is(err, aten.ErrPanic) {
		t.Fatal(err)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(counter.entries(f).zip(f, "model", zip.Deflate))
	inputs := counter.tensors(f, "input", 0)
	f.Fuzz(func(t *testing.T, data []byte) { tryArchive(t, data, inputs) })
}

// FuzzProgram swaps tokens of the JSON for others of its own or for the given one, so that most of its inputs parse.
func FuzzProgram(f *testing.F) {
	tokens := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[\d.]+|\w+|[^"\w]+`)
	models := []folder{images, text, counter, counter + "_core", control}
	var archives []entries
	var inputs []map[string]*aten.Tensor
	for i, model := range models {
		archives, inputs = append(archives, model.entries(f)), append(inputs, model.tensors(f, "input", 0))
		f.Add(uint(i), uint(100*i), uint(7), uint(900), "null")
	}
	f.Fuzz(func(t *testing.T, which, to, from, at uint, token string) {
		i, name := which%uint(len(models)), []string{program, program, program, config}[which/8%4]
		e := maps.Clone(archives[i])
		parts := tokens.FindAllString(e[name], -1)
		n := uint(len(parts))
		word := func(i uint) *string { return &parts[min(i%n|1, n-2)] } // the others are punctuation
		*word(to) = *word(from)
		if token != "" {
			*word(at) = token
		}
		e[name] = strings.Join(parts, "")
		tryArchive(t, e.zip(t, "model", zip.Store), inputs[i])
	})
}
