package model

import (
	"sync"
	"testing"
)

// The callers ask for the same keys, and for more than a memo holds, so they hit, miss and evict.
func TestConcurrentCallersOfAMemoGetTheirOwnKeysValue(t *testing.T) {
	var squares memo[int, int]
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := range 20 * memoEntries {
				key := i % (2 * memoEntries)
				if value, held := squares.get(key); !held {
					squares.put(key, key*key)
				} else if value != key*key {
					t.Errorf("%d holds %d", key, value)
				}
			}
		})
	}
	callers.Wait()
	if len(squares.entries) != memoEntries {
		t.Errorf("the memo holds %d entries, want %d", len(squares.entries), memoEntries)
	}
}

func TestPuttingAHeldKeyAgainDropsNoOther(t *testing.T) {
	var m memo[int, int]
	for i := range 3 * memoEntries {
		m.put(i%memoEntries, i)
		if want := min(i+1, memoEntries); len(m.entries) != want {
			t.Fatalf("after %d puts the memo holds %d entries, want %d", i+1, len(m.entries), want)
		}
	}
}
