// Package archive reads the zip file that torch.export.save writes, and the JSON in it.
package archive

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
)

// Causes of failure.
var (
	ErrFormat = errors.New("not a valid .pt2 archive")
	ErrLimit  = errors.New("the archive is over a limit")
)

// schemaMajor is the only major version of the JSON that can be read.
const schemaMajor = 8

// An Archive is an open .pt2 file.
type Archive struct {
	Program Program
	// Tensors has the parameters, buffers and constants, by name.
	Tensors map[string]Payload

	files  map[string]*zip.File // by path under the root folder
	budget int64                // how many more bytes may be unpacked
}

// A Payload is a view of one stored storage.
type Payload struct {
	Entry     string      `json:"path_name"` // once the archive is open, the whole path under the root folder
	Parameter bool        `json:"is_param"`
	Pickled   bool        `json:"use_pickle"`
	Meta      *TensorMeta `json:"tensor_meta"`
}

// Open reads everything but the tensors and the extra files.
func Open(r io.ReaderAt, size int64) (*Archive, error) {
	z, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, notZip(r, err)
	}
	for _, f := range z.File {
		f.Name = strings.ReplaceAll(f.Name, `\`, "/") // as some Windows tools write
		if f.Method != zip.Store && f.Method != zip.Deflate {
			return nil, fmt.Errorf("%w: it was zipped again with a method that cannot be read, such as bzip2 or LZMA; "+
				"use deflate, or no compression", ErrFormat)
		}
	}
	a := &Archive{Tensors: map[string]Payload{}, files: underRoot(z.File)}
	a.budget = max(unpackedFloor, min(size, math.MaxInt64/unpackedRatio)*unpackedRatio)
	for _, f := range a.files {
		if err := a.Reserve(f.UncompressedSize64); err != nil {
			return nil, err
		}
	}
	name, err := a.programName(z.File)
	if err != nil {
		return nil, err
	}
	if order, err := a.text("byteorder"); err == nil && string(bytes.TrimSpace(order)) != "little" {
		return nil, fmt.Errorf("%w: its byte order is not little-endian", ErrFormat)
	}
	if err := a.decode("models/"+name+".json", &a.Program); err != nil {
		return nil, err
	}
	if v := a.Program.SchemaVersion; v.Major != schemaMajor {
		return nil, fmt.Errorf("%w: its schema version is %d.%d, and only %d.x can be read",
			ErrFormat, v.Major, v.Minor, schemaMajor)
	}
	for _, kind := range []string{"weights", "constants"} {
		var config struct{ Config map[string]Payload }
		if err := a.decode(fmt.Sprintf("data/%s/%s_%s_config.json", kind, name, kind), &config); err != nil {
			return nil, err
		}
		for name, p := range config.Config {
			p.Entry = "data/" + kind + "/" + p.Entry
			a.Tensors[name] = p
		}
	}
	return a, nil
}

// underRoot indexes the files in the outermost folder that has an archive_format.
func underRoot(files []*zip.File) map[string]*zip.File {
	root, found := "", false
	for _, f := range files {
		if dir, base := path.Split(f.Name); base == "archive_format" && (!found || len(dir) < len(root)) {
			root, found = dir, true
		}
	}
	index := map[string]*zip.File{}
	for _, f := range files {
		if name, ok := strings.CutPrefix(f.Name, root); ok && found && !strings.HasSuffix(name, "/") {
			index[name] = f
		}
	}
	return index
}

// programName returns the name of the program to load, or says what the zip file is instead.
func (a *Archive) programName(all []*zip.File) (string, error) {
	var names []string
	for _, entry := range slices.Sorted(maps.Keys(a.files)) {
		if dir, base := path.Split(entry); dir == "models/" && path.Ext(base) == ".json" {
			names = append(names, strings.TrimSuffix(base, ".json"))
		}
	}
	if slices.Contains(names, "model") {
		names = []string{"model"}
	}
	switch {
	case len(names) > 1:
		return "", fmt.Errorf("%w: it holds several programs, %q; save the one you want with torch.export.save",
			ErrFormat, names)
	case len(names) == 0 || a.files["data/weights/"+names[0]+".pt"] != nil:
		return "", otherZip(all)
	}
	return names[0], nil
}

// Reserve counts n bytes against the limit on what the archive unpacks to.
func (a *Archive) Reserve(n uint64) error {
	if n > uint64(a.budget) {
		return fmt.Errorf("%w: it unpacks to more than %d GiB and more than %d times its size",
			ErrLimit, unpackedFloor>>30, unpackedRatio)
	}
	a.budget -= int64(n)
	return nil
}

func (a *Archive) file(entry string) (*zip.File, error) {
	if f := a.files[entry]; f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("%w: it lacks the entry %q", ErrFormat, entry)
}

// Size returns the unpacked size of an entry.
func (a *Archive) Size(entry string) (int, error) {
	f, err := a.file(entry)
	if err != nil {
		return 0, err
	}
	return int(f.UncompressedSize64), nil
}

// Read passes the contents of an entry to read, and then tests their checksum. It is safe for concurrent use.
func (a *Archive) Read(entry string, read func(io.Reader) error) error {
	f, err := a.file(entry)
	if err != nil {
		return err
	}
	r, err := f.Open()
	if err != nil {
		return fmt.Errorf("%w: entry %q: %w", ErrFormat, entry, err)
	}
	defer r.Close() //nolint:errcheck // it is only read
	if err := read(r); isDamage(err) {
		return fmt.Errorf("%w: entry %q is damaged: %w", ErrFormat, entry, err)
	} else if err != nil {
		return fmt.Errorf("entry %q: %w", entry, err)
	}
	// PyTorch can be told to write no checksums.
	if _, err := io.Copy(io.Discard, r); err != nil && (f.CRC32 != 0 || !errors.Is(err, zip.ErrChecksum)) {
		return fmt.Errorf("%w: entry %q is damaged: %w", ErrFormat, entry, err)
	}
	return nil
}

// isDamage reports whether err comes from an entry that ends too soon, or does not inflate.
func isDamage(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, zip.ErrFormat) ||
		errors.As(err, new(flate.CorruptInputError))
}

func (a *Archive) text(entry string) ([]byte, error) {
	size, err := a.Size(entry)
	if err != nil {
		return nil, err
	}
	if size > MaxText {
		return nil, fmt.Errorf("%w: entry %q is larger than %d MiB", ErrLimit, entry, MaxText>>20)
	}
	text := make([]byte, size)
	return text, a.Read(entry, func(r io.Reader) error {
		_, err := io.ReadFull(r, text)
		return err
	})
}

func (a *Archive) decode(entry string, v any) error {
	text, err := a.text(entry)
	if err != nil {
		return err
	}
	if err := checkJSON(text); err != nil {
		return fmt.Errorf("entry %q: %w", entry, err)
	}
	if err := json.Unmarshal(text, v); err != nil {
		return fmt.Errorf("%w: entry %q: %w", ErrFormat, entry, err)
	}
	return nil
}

// Extra returns the files that were saved as extra_files.
func (a *Archive) Extra() (map[string][]byte, error) {
	extra, total := map[string][]byte{}, 0
	for entry, f := range a.files {
		name, ok := strings.CutPrefix(entry, "extra/")
		if !ok {
			continue
		}
		if total += int(f.UncompressedSize64); total > MaxText {
			return nil, Over(MaxText, "bytes of extra files")
		}
		var err error
		if extra[name], err = a.text(entry); err != nil {
			return nil, err
		}
	}
	return extra, nil
}
