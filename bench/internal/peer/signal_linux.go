package peer

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// suspend returns once all of p's threads have stopped.
func suspend(p *os.Process) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return unix.Waitid(unix.P_PID, p.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
}

func resume(p *os.Process) error { return p.Signal(syscall.SIGCONT) }

// endWithParent keeps a suspended peer from outliving an interrupted benchmark.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
