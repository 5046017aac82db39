package npy_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/npy"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/with"
)

func ExampleReadFile() {
	x, err := npy.ReadFile("testdata/matrix.npy")
	if err != nil {
		log.Fatal(err)
	}
	defer x.Release()
	fmt.Println(x)
	// Output:
	// tensor([[0., 1., 2.],
	//         [3., 4., 5.]])
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEveryDTypeAndOrder(t *testing.T) {
	dtypes := map[string]aten.DType{
		"b1": aten.Bool, "u1": aten.Uint8, "i1": aten.Int8, "i2": aten.Int16, "i4": aten.Int32, "i8": aten.Int64,
		"f2": aten.Float16, "f4": aten.Float32, "f8": aten.Float64, "u2": aten.Int32, "u4": aten.Int64,
	}
	arrays, err := npy.ReadArchiveFile("testdata/counting.npz")
	if err != nil || len(arrays) != 4*len(dtypes) {
		t.Fatal(len(arrays), err)
	}
	var s aten.Scope
	defer s.Close()
	for name, got := range arrays {
		want := s.ToDType(s.View(s.Arange(24), []int{2, 3, 4}), dtypes[name[:2]])
		if s.Adopt(got, nil).DType() != want.DType() || !s.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, s.Err())
		}
	}
}

func TestEdges(t *testing.T) {
	arrays, err := npy.ReadArchiveFile("testdata/edges.npz")
	if err != nil {
		t.Fatal(err)
	}
	if arrays["version3"], err = npy.ReadFile("testdata/version3.npy"); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"scalar": "tensor(2.5", "empty": "tensor([], size=(0, 3)", "u2": "tensor([65535]", "u4": "tensor([4294967295]",
		"version3": "tensor([0, 1, 2]",
	} {
		if got := arrays[name].String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestWritesWhatNumPyDoes(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	path := filepath.Join(t.TempDir(), "matrix.npy")
	transposed := s.Adopt(aten.FromNested([][]float32{{0, 3}, {1, 4}, {2, 5}}))
	if err := npy.WriteFile(path, s.Transpose(transposed, 0, 1)); err != nil {
		t.Fatal(err)
	}
	if got, want := contents(t, path), contents(t, "testdata/matrix.npy"); !bytes.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArraysFollowEachOtherInAStream(t *testing.T) {
	var s aten.Scope
	defer s.Close()
	var stream bytes.Buffer
	var written []*aten.Tensor
	for _, dtype := range tensor.DTypes() {
		x := s.ToDType(s.Arange(9), dtype)
		views := []*aten.Tensor{x, s.Select(x, 0, 3), s.Narrow(x, 0, 2, 0), s.Index(x, aten.From(1).Every(3))}
		for _, view := range views {
			if err := npy.Write(&stream, view); err == nil {
				written = append(written, view)
			} else if dtype != aten.BFloat16 || !errors.Is(err, aten.ErrDType) {
				t.Fatal(err)
			}
		}
	}
	for _, want := range written {
		if got := s.Adopt(npy.Read(&stream, 1<<10)); got.DType() != want.DType() || !s.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, s.Err(), want)
		}
	}
}

// file returns a file with the given header and 16 bytes of elements.
func file(descr, shape string) []byte {
	text := fmt.Sprintf("{'shape': %s, 'fortran_order': False, 'descr': %s}\n", shape, descr)
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	return append(append(start, text...), make([]byte, 16)...)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		data  []byte
		cause error
		text  string
	}{
		{contents(t, "testdata/objects.npy"), aten.ErrDType, "pickled"},
		{contents(t, "testdata/records.npy"), aten.ErrDType, "records"},
		{file("'<c8'", "(2,)"), aten.ErrDType, `"c8"`},
		{file("'<u8'", "(2,)"), aten.ErrDType, `"u8"`},
		{file("'<f4'", "(5,)"), npy.ErrFormat, "takes 20 bytes, and 16 are left"},
		{file("'<f4'", "(1000000000000,)"), npy.ErrFormat, "16 are left"},
		{file("'<f4'", "(4294967296, 4294967296)"), npy.ErrFormat, "overflows"},
		{file("'<f4'", "(-1,)"), npy.ErrFormat, "negative"},
		{file("'<f4'", "(2**9,)"), npy.ErrFormat, "not a size"},
		{file("'<f4'", "("+strings.Repeat("1,", 65)+")"), npy.ErrFormat, "65 dimensions"},
		{file("'<f4'", "None"), npy.ErrFormat, "lacks"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), npy.ErrFormat, "limit is 10000"},
		{[]byte("\x93NUMPY\x01\x00\x40\x00{"), npy.ErrFormat, "unexpected EOF"},
		{contents(t, "testdata/edges.npz"), npy.ErrFormat, `starts with "PK`},
		{nil, npy.ErrFormat, "unexpected EOF"},
	} {
		_, err := npy.Read(bytes.NewReader(c.data), int64(len(c.data)))
		if !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %v with %q", err, c.cause, c.text)
		}
	}
}

func TestDamagedArchive(t *testing.T) {
	data := contents(t, "testdata/edges.npz")
	data[bytes.Index(data, []byte("\x00\x00\x20\x40"))]++ // the scalar
	_, err := npy.ReadArchive(bytes.NewReader(data), int64(len(data)))
	if !strings.Contains(fmt.Sprint(err), "checksum") {
		t.Errorf("got %v, want a checksum error", err)
	}
}

func TestArchiveThatWasZippedAgain(t *testing.T) {
	read := func(members map[string][]byte) (map[string]*aten.Tensor, error) {
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		for name, content := range members {
			member, err := w.Create(name)
			if err == nil {
				_, err = member.Write(content)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		return npy.ReadArchive(bytes.NewReader(data.Bytes()), int64(data.Len()))
	}
	members := map[string][]byte{"__MACOSX/": nil, "__MACOSX/._m.npy": {1}, ".DS_Store": {2}}
	if _, err := read(members); !errors.Is(err, npy.ErrFormat) {
		t.Errorf("with no array: %v", err)
	}
	members["m.npy"] = contents(t, "testdata/matrix.npy")
	if arrays, err := read(members); err != nil || len(arrays) != 1 || arrays["m"].Numel() != 6 {
		t.Errorf("got %v, %v", arrays, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(file("'>u2'", "(2L, 4L)"))
	f.Add(file("'|b1'", "()"))
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := npy.Read(bytes.NewReader(data), int64(len(data)))
		defer x.Release()
		if err == nil {
			err = npy.Write(io.Discard, x)
		}
		if err != nil && !errors.Is(err, npy.ErrFormat) && !errors.Is(err, aten.ErrDType) {
			t.Error(err)
		}
	})
}

func BenchmarkConversions(b *testing.B) {
	var s aten.Scope
	defer s.Close()
	var little bytes.Buffer
	x := s.Arange(1<<24, with.DType(aten.Float32))
	write := func() error { little.Reset(); return npy.Write(&little, x) }
	if err := write(); err != nil {
		b.Fatal(err)
	}
	reading := func(data []byte) func() error {
		return func() error { t, err := npy.Read(bytes.NewReader(data), int64(len(data))); t.Release(); return err }
	}
	for name, convert := range map[string]func() error{
		"Write": write, "Read": reading(little.Bytes()),
		"ReadBigEndian": reading(bytes.Replace(little.Bytes(), []byte("<f4"), []byte(">f4"), 1)),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(little.Len()))
			for b.Loop() {
				if err := convert(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
