package wholefile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/aten/aten/internal/wholefile"
)

// writing returns a function that writes text, and then returns outcome.
func writing(text string, outcome error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, outcome)
	}
}

func wantContents(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.20q, %v; want %q", path, got, err, want)
	}
}

func TestAFailureLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "old")
	if err := wholefile.Write(path, writing("before", nil)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{path, filepath.Join(dir, "new")} {
		if err := wholefile.Write(path, writing(strings.Repeat("x", 1<<16), io.EOF)); !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the writer's error", err)
		}
	}
	wantContents(t, path, "before")
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder has %v, %v", entries, err)
	}
}

func TestLinksAndPermissionsStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs Unix's links and permissions")
	}
	path, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	const mode fs.FileMode = 0o662 // which the usual umask would narrow
	if err := errors.Join(os.WriteFile(path, nil, mode), os.Chmod(path, mode), os.Symlink(path, link),
		wholefile.Write(link, writing("after", nil))); err != nil {
		t.Fatal(err)
	}
	wantContents(t, path, "after")
	if info, err := os.Stat(path); err != nil || info.Mode() != mode {
		t.Errorf("got %v, %v; want mode %v", info, err, mode)
	}
}

func TestAFolderIsRefused(t *testing.T) {
	if dir := t.TempDir(); wholefile.Write(dir, writing("text", nil)) == nil {
		t.Error("no error")
	}
}
