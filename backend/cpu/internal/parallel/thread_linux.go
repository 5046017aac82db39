package parallel

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// yieldThread lets a thread that waits for this processor have it.
func yieldThread() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// processor returns the number of the one that runs this thread.
func processor() int {
	var n uint32
	unix.RawSyscallNoError(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&n)), 0, 0)
	return int(n)
}

// avoid moves this thread off a processor, if it is there and may run elsewhere. It stays free to come back.
//
// When the machine is busy, or just was, Linux wakes a thread on its waker's processor and is slow to part the two.
func avoid(taken int) {
	if processor() != taken {
		return
	}
	// A filter of system calls may end the process for what follows, and hardened services often have one that does.
	if filtered, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil || filtered != 0 {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	if others.Clear(taken); unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed) // a set that was just valid
	}
}
