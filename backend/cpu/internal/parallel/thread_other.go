//go:build !linux

package parallel

// Other systems are left to place threads by themselves.

func yieldThread() {}

func processor() int { return 0 }

func avoid(int) {}
