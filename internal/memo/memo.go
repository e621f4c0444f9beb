// Package memo keeps what was lately read from pieces of JSON. A run's checks each
// go through the same records, and decoding is most of their work.
package memo

import "k8s.io/utils/lru"

// These bound the memory, and are enough for the records of the runs that go on at once.
// Large records are few, and each is seen in a call, a reply, a change and a watch.
const keptSmall, keptLarge, largeBytes = 2048, 12, 16 << 10

// Of returns a function that gives the same results as read, which must be pure.
// Callers share each result, so none may change it. It is safe for concurrent use.
func Of[T any](read func([]byte) T) func([]byte) T {
	small, large := lru.New(keptSmall), lru.New(keptLarge)
	return func(data []byte) T {
		recent := small
		if len(data) > largeBytes {
			recent = large
		}
		key := string(data)
		stored, _ := recent.Get(key)
		result, known := stored.(T)
		if !known {
			result = read(data)
			recent.Add(key, result)
		}
		return result
	}
}
