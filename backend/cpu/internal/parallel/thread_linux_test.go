package parallel

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAvoidLeavesTheThreadFree(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.CPUSet
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		t.Fatal(err)
	}
	avoid(processor())
	if err := unix.SchedGetaffinity(0, &after); err != nil || after != before {
		t.Errorf("the thread may run on %v, with error %v; want %v", after, err, before)
	}
}
