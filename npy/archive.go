package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/wholefile"
)

// maxInflation is the most that Deflate can expand its input.
const maxInflation = 1032

// ReadArchiveFile is like [ReadArchive], for the file at path.
func ReadArchiveFile(path string) (map[string]*aten.Tensor, error) {
	return wholefile.Read(path, ReadArchive)
}

// ReadArchive returns the arrays that numpy.savez or savez_compressed wrote to the first size bytes of r, by name.
// The caller should release them.
func ReadArchive(r io.ReaderAt, size int64) (map[string]*aten.Tensor, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	var s aten.Scope
	defer s.Close()
	tensors, room := make(map[string]*aten.Tensor), uint64(size)*maxInflation
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray || strings.HasPrefix(name, "__MACOSX/") {
			continue // zipping the arrays again may add folders and a desktop's notes
		}
		if member.UncompressedSize64 > room {
			return nil, fmt.Errorf("%w: its members claim more than %d bytes can hold", ErrFormat, size)
		}
		room -= member.UncompressedSize64
		if tensors[name] = s.Adopt(readMember(member)); s.Err() != nil {
			return nil, fmt.Errorf("array %q: %w", name, s.Err())
		}
	}
	if len(tensors) == 0 && len(archive.File) > 0 {
		return nil, fmt.Errorf("%w: it is a zip file with no .npy file in it", ErrFormat)
	}
	for _, t := range tensors {
		s.Keep(t)
	}
	return tensors, nil
}

func readMember(member *zip.File) (*aten.Tensor, error) {
	r, err := member.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	t, err := Read(r, int64(member.UncompressedSize64))
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the checksum is compared at the end
	}
	if err = errors.Join(err, r.Close()); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}
