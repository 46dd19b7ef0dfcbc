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

// race times candidates, the likeliest first, until the budget is spent. It returns those that ran, the fastest first.
func race[T any](ctx context.Context, candidates []T, try func(T) (time.Duration, error)) ([]T, error) {
	if len(candidates) == 1 {
		return candidates, nil
	}
	type trial struct {
		candidate T
		took      time.Duration
	}
	var trials []trial
	for spent := time.Duration(0); len(trials) < len(candidates) && spent < trialBudget; {
		next := candidates[len(trials)]
		took, err := try(next)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		trials, spent = append(trials, trial{next, took}), spent+took
	}
	byTime := func(a, b trial) int { return cmp.Compare(a.took, b.took) }
	slices.SortStableFunc(trials[1:], byTime) // the first stays a finalist
	for i := 0; len(trials) > 1 && i < min(finalists, len(trials)); i++ {
		took, err := try(trials[i].candidate)
		if err != nil {
			return nil, err
		}
		trials[i].took = min(trials[i].took, took)
	}
	slices.SortStableFunc(trials, byTime)
	ranked := make([]T, len(trials))
	for i, t := range trials {
		ranked[i] = t.candidate
	}
	return ranked, nil
}

// fastest is the winner of a race.
func fastest[T any](ctx context.Context, candidates []T, try func(T) (time.Duration, error)) (best T, err error) {
	ranked, err := race(ctx, candidates, try)
	if err != nil {
		return best, err
	}
	return ranked[0], nil
}
