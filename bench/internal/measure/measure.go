// Package measure times contenders in turns, and compares their results.
package measure

import (
	"slices"
	"time"
)

// Seconds is the time of one call, which can be a fraction of a nanosecond off a whole number.
type Seconds float64

// A Timer makes a number of calls, waits for the device, and returns how long that took.
// Before that it makes warm calls, which do not count.
type Timer func(calls, warm int) (time.Duration, error)

// Local returns the Timer of a loop in this process.
func Local(loop func(calls int) error) Timer {
	return func(calls, warm int) (time.Duration, error) {
		if warm > 0 {
			if err := loop(warm); err != nil {
				return 0, err
			}
		}
		start := time.Now()
		err := loop(calls)
		return time.Since(start), err
	}
}

// A Plan says how long to measure.
type Plan struct {
	Budget time.Duration // for all contenders together
	Rounds int           // turns that each gets, unless its calls are too slow for the budget
	// Queue is how many calls a turn has at least, so that one wait for the device counts for little.
	// Calls so slow that they would take more than queueTime get fewer.
	Queue int
}

const queueTime = 15 * time.Millisecond

// Times are the mean times of a call in each of a contender's turns, in increasing order.
type Times []Seconds

// Best returns the least time.
func (t Times) Best() Seconds { return t[0] }

// Median returns the middle time.
func (t Times) Median() Seconds { return (t[(len(t)-1)/2] + t[len(t)/2]) / 2 }

// InTurns gives the timers turns in rotation, so that whatever else the machine does falls on all alike.
func (p Plan) InTurns(timers ...Timer) ([]Times, error) {
	share := p.Budget / time.Duration(len(timers))
	turn := share / time.Duration(p.Rounds)
	times := make([]Times, len(timers))
	pace := make([]time.Duration, len(timers)) // of a call in the last turn
	spent := make([]time.Duration, len(timers))
	for round := range p.Rounds + 1 {
		for i, timer := range timers {
			// Round 0 finds the pace, and counts only if the contender is too slow to get another turn.
			if round > 2 && spent[i] > 2*share || round > 0 && spent[i] > 20*share {
				continue
			}
			calls, warm := 1, 0
			if round > 0 {
				calls = max(1, int(turn/pace[i]), min(p.Queue, int(queueTime/pace[i])))
			}
			if round > 0 && p.Queue == 0 && pace[i] < share { // the other contender has had the caches
				warm = (calls + 3) / 4
			}
			elapsed, err := timer(calls, warm)
			if err != nil {
				return nil, err
			}
			if round == 1 {
				times[i] = nil
			}
			times[i] = append(times[i], Seconds(elapsed.Seconds()/float64(calls)))
			pace[i] = max(1, elapsed/time.Duration(calls))
			spent[i] += elapsed
		}
	}
	for _, t := range times {
		slices.Sort(t)
	}
	return times, nil
}
