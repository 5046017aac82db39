package parallel

import "golang.org/x/sys/unix"

// yieldThread lets a thread that waits for this processor have it.
func yieldThread() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
