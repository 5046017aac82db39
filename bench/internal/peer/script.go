package peer

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
)

//go:embed scripts/*.py scripts/*.cpp
var scripts embed.FS

// command unpacks the scripts into a folder, which the caller removes, and returns a command that runs one.
// The script gets as many threads as this process has, and a place to keep what is slow to make.
func command(python, script string, args ...string) (_ *exec.Cmd, folder string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, "", err
	}
	if folder, err = os.MkdirTemp("", "aten-bench"); err != nil {
		return nil, "", err
	}
	c := exec.Command(python, append([]string{filepath.Join(folder, "scripts", script)}, args...)...)
	c.Env = append(os.Environ(), "BENCH_THREADS="+strconv.Itoa(runtime.GOMAXPROCS(0)),
		"BENCH_CACHE="+filepath.Join(cache, "aten-bench"), "HF_HUB_OFFLINE=1")
	c.Stderr, c.SysProcAttr = os.Stderr, endWithParent()
	return c, folder, os.CopyFS(folder, scripts)
}

// Run runs a script to its end, on the CPU. GPUs are hidden from it, since CUDA does not survive a fork.
func Run(python string, out io.Writer, script string, args ...string) error {
	c, folder, err := command(python, script, args...)
	if err == nil {
		c.Stdout, c.Env = out, append(c.Env, "CUDA_VISIBLE_DEVICES=")
		err = c.Run()
	}
	if err = errors.Join(err, os.RemoveAll(folder)); err != nil {
		return fmt.Errorf("running %s with %s: %w", script, python, err)
	}
	return nil
}
