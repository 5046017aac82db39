package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
)

// This file names what people mistake for an archive, and says what to do about it.

const (
	export = "in Python, save the model with torch.export.save(torch.export.export(model, example_inputs), path)"
	resave = "it was saved before PyTorch 2.9, with its weights in pickles, which are never read; " +
		"with PyTorch 2.9 or later, run torch.export.save(torch.export.load(old), new)"
	pickled = "it was written by torch.save, and holds pickles, which are never read; " + export
)

// notZip explains a file that the zip reader refused with err.
func notZip(r io.ReaderAt, err error) error {
	head := make([]byte, 64)
	n, readErr := r.ReadAt(head, 0)
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		return readErr
	}
	why := "it is not a zip file; " + export
	switch head = head[:n]; {
	case n == 0:
		why = "it is empty"
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		why = "it is a Git LFS pointer; fetch the file itself with git lfs pull"
	case bytes.HasPrefix(head, []byte("PK")):
		why = fmt.Sprintf("it is a zip file that was cut short or damaged (%v); copy or download it again", err)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		why = "it is compressed with gzip; unpack it first"
	case bytes.HasPrefix(head, []byte("\x80\x02\x8a\x0a")):
		why = pickled
	case n > 8 && head[7] == 0 && head[8] == '{':
		why = "it is a safetensors file, which has weights and no graph; " + export
	}
	return fmt.Errorf("%w: %s", ErrFormat, why)
}

// otherZip explains a zip file that has no program with raw weights.
func otherZip(files []*zip.File) error {
	has := func(part string) bool {
		return slices.ContainsFunc(files, func(f *zip.File) bool { return strings.Contains("/"+f.Name, part) })
	}
	why := "it is a zip file with no exported program; " + export
	switch {
	case slices.ContainsFunc(files, func(f *zip.File) bool { return path.Ext(f.Name) == ".pt2" }):
		why = "it is a zip file with a .pt2 file inside; unpack it first"
	case has("/serialized_exported_program.json"), has("/models/") && has("/data/weights/"):
		why = resave
	case has("/data/aotinductor/"):
		why = "it is an AOTInductor package, which has compiled code and no graph; " + export
	case has("/constants.pkl"), has("/code/"):
		why = "it is TorchScript; " + export
	case has("/data.pkl"):
		why = pickled
	}
	return fmt.Errorf("%w: %s", ErrFormat, why)
}
