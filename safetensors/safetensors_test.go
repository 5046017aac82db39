package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

func file(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func read(data []byte) (map[string]*aten.Tensor, error) {
	return Read(bytes.NewReader(data), int64(len(data)))
}

var sample = file(`{"__metadata__":{"by":"test"},"b":{"dtype":"BOOL","shape":[2],"data_offsets":[2,4]},`+
	`"n":{"dtype":"I16","shape":[],"data_offsets":[0,2]}}`, "\x01\x02\x00\x07")

func TestRead(t *testing.T) {
	tensors, err := read(sample)
	if err != nil {
		t.Fatal(err)
	}
	n, _ := aten.ToSlice[int16](tensors["n"])
	b, _ := aten.ToBytes(tensors["b"])
	if len(tensors) != 2 || tensors["n"].Dim() != 0 || !slices.Equal(n, []int16{0x201}) ||
		!slices.Equal(b, []byte{0, 1}) {
		t.Errorf("got %v", tensors)
	}
}

func TestRoundTrip(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	want := map[string]*aten.Tensor{"empty": s.Zeros([]int{0, 3}), "scalar": s.ScalarTensor(2.5)}
	for _, dtype := range tensor.DTypes() {
		want[dtype.String()] = s.T(s.ToCopy(s.View(s.Arange(15), []int{3, 5}), with.DType(dtype)))
	}
	path := filepath.Join(t.TempDir(), "a.safetensors")
	if err := WriteFile(path, want); err != nil {
		t.Fatal(err)
	}
	got, err := ReadFile(path)
	if err != nil || len(got) != len(want) {
		t.Fatal(got, err)
	}
	for name, w := range want {
		if g := got[name]; g.DType() != w.DType() || !s.Equal(g, w) {
			t.Errorf("%s is %v, want %v", name, g, w)
		}
	}
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.safetensors")
	if err := os.WriteFile(path, sample, 0o600); err != nil {
		t.Fatal(err)
	}
	s := aten.NewScope()
	defer s.Close()
	for _, bad := range []map[string]*aten.Tensor{
		{"x": nil}, {"__metadata__": s.Zeros([]int{1})}, {"x": s.Zeros([]int{1}, with.Device("meta"))},
	} {
		err := WriteFile(path, bad)
		data, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); err == nil || !bytes.Equal(data, sample) || len(files) != 1 {
			t.Errorf("got %v, and the folder has %v", err, files)
		}
	}
	if err := WriteFile(dir, nil); err == nil || !strings.Contains(err.Error(), "is a directory") {
		t.Errorf("writing over a folder gives %v", err)
	}
}

var badFiles = map[string][]byte{
	"only 2 bytes":      []byte("{}"),
	"length of its":     []byte("this is just some text"),
	"header":            file(`[]`, ""),
	"C64":               file(`{"x":{"dtype":"C64","shape":[1],"data_offsets":[0,8]}}`, "12345678"),
	"negative size":     file(`{"x":{"dtype":"U8","shape":[-1],"data_offsets":[0,1]}}`, "1"),
	"overflows":         file(`{"x":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, ""),
	"takes 4 bytes":     file(`{"x":{"dtype":"F32","shape":[1],"data_offsets":[0,1]}}`, "1"),
	"starts at 1":       file(`{"x":{"dtype":"U8","shape":[1],"data_offsets":[1,2]}}`, "12"),
	"and it has 1 for":  file(`{"x":{"dtype":"U8","shape":[99999999999],"data_offsets":[0,99999999999]}}`, "1"),
	"take 0 bytes, and": file(`{}`, "extra"),
}

func TestBadFilesAreRefused(t *testing.T) {
	for want, data := range badFiles {
		if _, err := read(data); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	for _, data := range badFiles {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tensors, err := read(data)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := Write(&written, tensors); err != nil {
			t.Fatal(err)
		}
		if again, err := read(written.Bytes()); err != nil || len(again) != len(tensors) {
			t.Errorf("%d tensors come back as %d, %v", len(tensors), len(again), err)
		}
	})
}

func BenchmarkConversions(b *testing.B) {
	var s aten.Scope
	defer s.Close()
	tensors := map[string]*aten.Tensor{"x": s.Arange(1 << 23)}
	var file bytes.Buffer
	if err := Write(&file, tensors); err != nil {
		b.Fatal(err)
	}
	b.Run("Write", func(b *testing.B) {
		b.SetBytes(int64(file.Len()))
		for b.Loop() {
			file.Reset()
			if err := Write(&file, tensors); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Read", func(b *testing.B) {
		b.SetBytes(int64(file.Len()))
		for b.Loop() {
			read, err := Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
			if err != nil {
				b.Fatal(err)
			}
			read["x"].Release()
		}
	})
}
