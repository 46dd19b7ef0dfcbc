package model

import "sync"

const memoEntries = 48

// memo is a small cache that drops an arbitrary entry when it is full.
type memo[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.entries[key]
	return value, ok
}

func (m *memo[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	delete(m.entries, key) // two callers may have missed it at once
	for old := range m.entries {
		if len(m.entries) < memoEntries {
			break
		}
		delete(m.entries, old)
	}
	m.entries[key] = value
}
