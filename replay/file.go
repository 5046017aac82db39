package replay

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// ErrFormat is wrapped by the error for a case that is malformed.
var ErrFormat = errors.New("malformed case")

// maxLine is the most bytes that one case may take in a file, once it is uncompressed.
const maxLine = 128 << 20

// Read yields the cases in JSON Lines text. A malformed line yields an error, and reading goes on.
func Read(r io.Reader) iter.Seq2[*Case, error] {
	return func(yield func(*Case, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxLine)
		n := 1
		for ; lines.Scan(); n++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			c, err := parse(lines.Bytes())
			if err != nil {
				err = fmt.Errorf("line %d: %w", n, err)
			}
			if !yield(c, err) {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("line %d: %w: it is longer than %d bytes", n, ErrFormat, maxLine))
		} else if err != nil {
			yield(nil, fmt.Errorf("line %d: %w", n, err))
		}
	}
}

func parse(line []byte) (*Case, error) {
	c := new(Case)
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(line, c); {
	case errors.Is(err, ErrFormat):
		return nil, err
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%w: it is not one JSON object: at byte %d: %w", ErrFormat, syntax.Offset, err)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if c.Out == nil && c.Error == "" {
		return nil, fmt.Errorf("%w: it has neither out nor error", ErrFormat)
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	return c, nil
}

// Write writes c as one line.
func Write(w io.Writer, c *Case) error {
	full := *c
	full.Storages, full.Args = orEmpty(c.Storages), orEmpty(c.Args)
	if c.Kwargs == nil {
		full.Kwargs = map[string]Value{}
	}
	return json.NewEncoder(w).Encode(&full)
}

// Files lists the files at path: itself, or those under it whose names end in .jsonl or .jsonl.gz.
// A folder that has none is an error.
func Files(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{path}, nil
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".jsonl") {
			files = append(files, filepath.Join(path, name))
		}
		return err
	})
	if err == nil && files == nil {
		err = fmt.Errorf("%s has no .jsonl or .jsonl.gz files", path)
	}
	return files, err
}

// ReadFile is like [Read] for a file, which may be compressed with gzip, whatever its name. Errors name the file.
func ReadFile(path string) iter.Seq2[*Case, error] {
	return func(yield func(*Case, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close() //nolint:errcheck // it was only read
		text, err := decompressed(file)
		if err != nil {
			yield(nil, fmt.Errorf("%s: %w", path, err))
			return
		}
		for c, err := range Read(text) {
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

const gzipMagic = "\x1f\x8b"

func decompressed(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) == gzipMagic {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
