package parallel

import "sync/atomic"

var (
	helpers  atomic.Int32 // goroutines started so far
	spinning atomic.Int32 // helpers that are looking for a team, or waking up to
	alarm    = make(chan struct{})
)

// summon sees to it that n helpers are looking for a team, as far as a limit on their number allows.
func summon(n, limit int) {
	for int(spinning.Load()) < n {
		spinning.Add(1)
		select {
		case alarm <- struct{}{}:
			continue
		default:
		}
		if started := helpers.Load(); int(started) < limit && helpers.CompareAndSwap(started, started+1) {
			go help()
			continue
		}
		spinning.Add(-1)
		return
	}
}

// help is the life of a helper.
func help() {
	for {
		for spin(joinAny) {
		}
		spinning.Add(-1)
		<-alarm
	}
}

func joinAny() bool {
	for i := range teams {
		if teams[i].join() {
			return true
		}
	}
	return false
}
