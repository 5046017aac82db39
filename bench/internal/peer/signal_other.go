//go:build !linux

package peer

import (
	"os"
	"syscall"
	"time"
)

// suspend waits until OpenMP's idle threads have stopped spinning, which takes them 200 ms by default.
func suspend(*os.Process) error {
	time.Sleep(210 * time.Millisecond)
	return nil
}

func resume(*os.Process) error { return nil }

func endWithParent() *syscall.SysProcAttr { return nil }
