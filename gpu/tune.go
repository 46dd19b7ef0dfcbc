package gpu

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// trialBudget bounds the device time of one round of trials.
	trialBudget = 25 * time.Millisecond
	// finalists are timed again, since a card's clock may still have been rising the first time.
	finalists = 4
)

// trialSize is how many of so many like launches a trial takes: enough to defeat the cache, and to follow each other.
func (d *Device) trialSize(launches int, bytesEach int64) int {
	const cacheMultiple, least, most = 4, 4, 48
	return min(launches, most, max(least, int(ceilDiv(cacheMultiple*d.gpu.CacheBytes, bytesEach))))
}

// fastest times candidates, the likeliest first, until the budget is spent.
func fastest[T any](ctx context.Context, candidates []T, try func(T) (time.Duration, error)) (T, error) {
	type trial struct {
		candidate T
		took      time.Duration
	}
	var trials []trial
	for spent := time.Duration(0); len(candidates) > 1 && len(trials) < len(candidates) && spent < trialBudget; {
		next := candidates[len(trials)]
		took, err := try(next)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return next, err
		}
		trials, spent = append(trials, trial{next, took}), spent+took
	}
	if len(trials) < 2 {
		return candidates[0], nil
	}
	byTime := func(a, b trial) int { return cmp.Compare(a.took, b.took) }
	slices.SortStableFunc(trials[1:], byTime) // the first stays a finalist
	trials = trials[:min(finalists, len(trials))]
	for i, t := range trials {
		took, err := try(t.candidate)
		if err != nil {
			return t.candidate, err
		}
		trials[i].took = min(t.took, took)
	}
	return slices.MinFunc(trials, byTime).candidate, nil
}
