package peak

import "golang.org/x/sys/cpu"

// chains is how many independent multiply-adds a turn of each loop has: enough to hide their latency.
const chains = 12

func loopAVX512(turns int)
func loopAVX2(turns int)

// widest returns the fastest loop that the processor has, and the multiply-adds in one of its turns.
func widest() (loop func(turns int), perTurn int) {
	switch {
	case cpu.X86.HasAVX512F:
		return loopAVX512, chains * 16
	case cpu.X86.HasFMA:
		return loopAVX2, chains * 8
	}
	return nil, 0
}
