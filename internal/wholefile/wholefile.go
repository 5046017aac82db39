// Package wholefile reads a file of known size, and replaces one whole or not at all.
package wholefile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Read returns what read makes of the file at path, given its size. Errors name the file.
func Read[T any](path string, read func(r io.ReaderAt, size int64) (T, error)) (result T, err error) {
	f, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer f.Close() //nolint:errcheck // it is only read
	info, err := f.Stat()
	if err != nil {
		return result, err
	}
	if !info.Mode().IsRegular() {
		return result, fmt.Errorf("%s: it is not a regular file", path)
	}
	if result, err = read(f, info.Size()); err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}

// Write gives the file at path the contents that write produces. If anything fails, the file stays as it was.
// A file that exists keeps its permissions, and a symbolic link to it is followed.
// A device or a pipe, such as /dev/null, has no contents to keep, and is written directly.
func Write(path string, write func(io.Writer) error) error {
	if err := replace(path, write); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	draft, err := createDraft(filepath.Dir(path), old)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(draft)
	if err = cmp.Or(write(w), w.Flush(), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}

// createDraft makes a hidden file in dir with the permissions of old, or if that is nil with those of any new file.
func createDraft(dir string, old fs.FileInfo) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	f, err := os.OpenFile(filepath.Join(dir, "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, errors.Unwrap(err) // the draft's name would only confuse
	}
	if old != nil {
		_ = f.Chmod(mode) // restores what the umask took away, where the file system has permissions at all
	}
	return f, nil
}
