package http

import (
	"strings"
	"sync"

	"github.com/racelab/racelab/internal/store/model"
)

// vocabulary is all that clients have said to a service. It is safe for concurrent use.
type vocabulary struct {
	mu    sync.Mutex
	texts map[string]bool
}

func (v *vocabulary) add(texts ...string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.texts == nil {
		v.texts = map[string]bool{}
	}
	for _, text := range texts {
		v.texts[text] = true
	}
}

// names reports whether a client chose an item's name. That may be a part of one which the
// service puts together, such as "zone/name". A mere number counts only after its collection.
func (v *vocabulary) names(key model.ServiceKey) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	name := key.Name[strings.LastIndexAny(strings.TrimRight(key.Name, "/:"), "/:")+1:]
	if strings.Trim(name, "0123456789") == "" {
		name = key.Collection + "/" + name
	}
	for text := range v.texts {
		if hasWord(text, name) {
			return true
		}
	}
	return false
}

func hasWord(text, word string) bool {
	isInWord := func(at int) bool {
		return at >= 0 && at < len(text) && strings.ContainsRune("0123456789abcdefghijklmnopqrstuvwxyz", rune(text[at]|0x20))
	}
	for from := 0; ; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			return false
		}
		from += at
		if !isInWord(from-1) && !isInWord(from+len(word)) {
			return true
		}
	}
}
