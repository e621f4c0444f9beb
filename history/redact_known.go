package history

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// minKnown is the length below which a Secret's value, such as "true" or "5432",
// turns up in a text by chance.
const minKnown = 6

// knownValues are those of the Secrets that a history has met. They are replaced in
// text for people, and never in what a store holds: whether a value is known yet
// depends on the order of events, and no verdict may.
type knownValues struct {
	mu sync.Mutex
	// digests has each way to spell a value.
	digests map[string]string
	// names are of objects and parts. They stand in keys, so they are no secret.
	names map[string]bool
}

// add takes a value as data holds it.
func (k *knownValues) add(stored string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.digests[stored] != "" {
		return
	}
	if k.digests == nil {
		k.digests = map[string]string{}
	}
	spellings, sum := []string{stored}, digestText(stored)
	if data, err := base64.StdEncoding.DecodeString(stored); err == nil {
		plain := strings.TrimSpace(string(data))
		inGo, inJSON := strconv.Quote(plain), ValueOf(plain).String()
		spellings = append(spellings, plain, inGo[1:len(inGo)-1], inJSON[1:len(inJSON)-1])
	}
	for _, spelling := range spellings {
		k.digests[spelling] = sum
	}
}

func (k *knownValues) spare(names ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.names == nil {
		k.names = map[string]bool{}
	}
	for _, name := range names {
		k.names[name] = true
	}
}

var (
	anyDigest = regexp.MustCompile(`sha256:[0-9a-f]{16}`)
	word      = regexp.MustCompile(anyDigest.String() + `|\w+`)
	// plainWord matches a value, such as "secret", that other words may contain.
	plainWord = regexp.MustCompile(`^[a-z]+$`)
)

// replace puts digests in place of the values. If short is set, it also does so for
// a short one that stands as a word.
func (k *knownValues) replace(text string, short bool) string {
	if text == "" {
		return ""
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.digests) == 0 {
		return text
	}
	var found, pairs []string
	for value := range k.digests {
		if len(value) >= minKnown && !k.names[value] && strings.Contains(text, value) && !plainWord.MatchString(value) {
			found = append(found, value)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, value := range found {
		pairs = append(pairs, value, k.digests[value])
	}
	if len(pairs) > 0 {
		// A digest that is there already stays whole.
		text = strings.NewReplacer(slices.Concat(keptDigests(text), pairs)...).Replace(text)
	}
	return word.ReplaceAllStringFunc(text, func(w string) string {
		if len(w) < minKnown && !short || k.names[w] {
			return w
		}
		return cmp.Or(k.digests[w], w)
	})
}

func keptDigests(text string) (pairs []string) {
	for _, sum := range anyDigest.FindAllString(text, -1) {
		pairs = append(pairs, sum, sum)
	}
	return pairs
}

// logParts capture, from the widest to the narrowest, what may be one value in a log.
var logParts = []*regexp.Regexp{
	regexp.MustCompile(`[:= ]\\*"([^"\\\n]{6,})`),
	regexp.MustCompile(`([^\s"'\\]{6,})`),
	regexp.MustCompile(`=([^\s"'\\]{6,})`),
	regexp.MustCompile(`([\w+/-]{6,}=*)`),
	regexp.MustCompile(`(\w{6,})`),
}

// LogRedactor returns a function that replaces the values of the history's Secrets
// in a log. The history has only their digests, so it finds a value that stands
// as a word or a quoted string of its own.
func (h *History) LogRedactor() func(log string) string {
	digests, names := map[string]bool{}, map[string]bool{}
	for _, e := range h.Events {
		if c := e.Call; c != nil {
			names[c.Client], names[c.Server], names[c.Namespace], names[c.Name] = true, true, true, true
		}
		for _, value := range secretValues(e) {
			for _, sum := range anyDigest.FindAll(value, -1) {
				digests[string(sum)] = true
			}
		}
	}
	replace := func(part string) string {
		for _, stored := range []string{part, base64.StdEncoding.EncodeToString([]byte(part)), base64.StdEncoding.EncodeToString([]byte(part + "\n"))} {
			if sum := digestText(stored); digests[sum] && !names[part] {
				return sum
			}
		}
		return part
	}
	return func(log string) string {
		for i := 0; i < len(logParts) && len(digests) > 0; i++ {
			log = replaceGroup(logParts[i], log, replace)
		}
		return log
	}
}

// secretValues returns the Secrets, and the patches of Secrets, in an event.
func secretValues(e *Event) (values []Value) {
	var records []Record
	switch {
	case e.Call != nil:
		if records = e.Call.Writes; isOnSecrets(*e.Call) {
			values = append(values, e.Call.Input)
		}
	case e.Return != nil:
		records = e.Return.Records
	case e.Shown != nil:
		records = e.Shown.Records
	case e.Change != nil:
		records = []Record{e.Change.Record}
	case e.Snapshot != nil:
		records = e.Snapshot.Records
	}
	for _, record := range records {
		if strings.HasPrefix(record.Key, secrets+"/") {
			values = append(values, record.Value)
		}
	}
	return values
}
