package redact

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// reach is where a value is replaced. Each includes those before it.
type reach int

const (
	// inRefusals is a server's complaint about a Secret.
	inRefusals reach = iota
	// inTexts is what is written for people, which no verdict compares.
	inTexts
	// inValues is what a store holds.
	inValues
	// inNames is keys, and fields that name something.
	inNames
)

// longValue is the most bytes of a password or a token. Keys and files are longer.
const longValue = 256

// entry is a value, or a part of one.
type entry struct {
	value string
	reach reach
	// declared tells that the user wrote it, so every run knows it from the start.
	declared bool
}

// Known is a set of values of Secrets. The zero value is empty, and it is safe for
// concurrent use.
//
// Runs are compared, so a value is replaced in what a store holds only if all runs
// agree on that. They do for one that the user wrote. One that a program stores is
// known only to the runs that get so far, and so is replaced there unless it may
// have another source: the user's other objects, a name, or plain words under a key
// that suggests no credential.
type Known struct {
	mu      sync.RWMutex
	entries map[string]*entry
	// met has each key and value that was added, so that another sighting costs little.
	met        map[[2]string]bool
	spellings  index
	names      map[string]bool
	namespaces []string
	public     []string
	version    int
	watchers   map[*func()]bool
}

// process has the values that the user wrote, and those that any run has met and
// that cannot be taken for something else. It serves text that belongs to no one run.
var process Known

// Text replaces what [ByForm] does, and the values of the Secrets that this
// process has met. No verdict may rest on the result.
func Text(text string) string { return ByForm(process.InText(text)) }

// Everywhere returns the set behind [Text].
func Everywhere() *Known { return &process }

// Declare adds a value that the user wrote.
func (k *Known) Declare(value string) { k.learn("", value, true) }

// Meet adds a value that a run has found under a key of a Secret.
func (k *Known) Meet(key, value string) { k.learn(key, value, false) }

func (k *Known) learn(key, value string, declared bool) {
	sighting := [2]string{key, value}
	k.mu.RLock()
	isOld := k.met[sighting] && !declared
	k.mu.RUnlock()
	if isOld || value == "" {
		return
	}
	lines, passwords := partsOf(value)
	k.change(func() {
		if k.met == nil {
			k.met = map[[2]string]bool{}
		}
		k.met[sighting] = true
		for _, whole := range []string{value, strings.TrimSpace(value)} {
			k.add(entry{whole, k.reachOf(whole, declared, SuggestsCredential(key)), declared})
		}
		for _, password := range passwords {
			k.add(entry{password, k.reachOf(password, declared, true), declared})
		}
		for _, line := range lines {
			reach := k.reachOf(line, declared, false)
			if isWords(line) || strings.ContainsAny(line, " \t") { // Other files may have such a line too.
				reach = min(reach, inTexts)
			}
			k.add(entry{line, reach, declared})
		}
	})
	process.change(func() {
		// The keys that each run generates would add up.
		for _, part := range slices.Concat([]string{strings.TrimSpace(value)}, passwords, lines) {
			isOwn := part == strings.TrimSpace(value) || slices.Contains(passwords, part)
			if k.isUnmistakable(part) && (declared || isOwn && len(part) <= longValue) {
				process.add(entry{value: part, reach: inTexts})
			}
		}
	})
}

func (k *Known) isUnmistakable(value string) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	e := k.entries[value]
	return e != nil && !k.names[value] && (e.reach == inNames || e.reach >= inTexts && e.declared || e.reach == inValues && len(value) >= longWord)
}

func (k *Known) reachOf(value string, declared, isPassword bool) reach {
	isPlain := isWords(value)
	hasValue := func(text string) bool { return strings.Contains(text, value) }
	switch {
	case isCommon(strings.TrimSpace(value)), k.names[value], !declared && k.isAddress(value):
		return inRefusals
	case !declared && (isPlain && !isPassword || slices.ContainsFunc(k.public, hasValue)):
		return inTexts
	case isPlain:
		return inValues
	}
	return inNames
}

// isAddress reports whether a value is plain words round the name of a namespace, as
// a host or a URL is. That name differs from run to run, and a digest would hide
// the rest from comparison. A password in it is a value of its own.
func (k *Known) isAddress(value string) bool {
	for _, pattern := range secretTexts[:3] {
		value = ReplaceGroup(pattern, value, func(string) string { return "x" })
	}
	return slices.ContainsFunc(k.namespaces, func(namespace string) bool {
		at := strings.Index(value, namespace)
		return at >= 0 && standsAlone(value, at, len(namespace)) && isWords(strings.NewReplacer(namespace, "x", "?", "/", "&", "/").Replace(value))
	})
}

// add keeps what it knows of a value that the user wrote, and otherwise the furthest reach.
func (k *Known) add(e entry) {
	old := k.entries[e.value]
	switch {
	case e.value == "":
	case old == nil:
		if k.entries == nil {
			k.entries = map[string]*entry{}
		}
		k.entries[e.value] = &e
		k.spellings.add(&e)
		k.version++
	case e.declared && !old.declared, e.declared == old.declared && e.reach > old.reach:
		*old = e
		k.version++
	}
}

// change runs edit under the lock, and then tells the watchers if it added anything.
func (k *Known) change(edit func()) {
	k.mu.Lock()
	before := k.version
	edit()
	var watchers []*func()
	if k.version != before {
		watchers = slices.Collect(maps.Keys(k.watchers))
	}
	k.mu.Unlock()
	for _, changed := range watchers {
		(*changed)()
	}
}

// Watch calls changed whenever a value is added, before the call that added it returns.
func (k *Known) Watch(changed func()) (stop func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watchers == nil {
		k.watchers = map[*func()]bool{}
	}
	k.watchers[&changed] = true
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.watchers, &changed)
	}
}

// Version changes whenever a text would be redacted differently.
func (k *Known) Version() int {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.version
}

// Spare tells of names of objects and programs. They stand in keys, so they are no secret.
func (k *Known) Spare(names ...string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, name := range names {
		if k.names == nil {
			k.names = map[string]bool{}
		}
		if !k.names[name] && k.entries[name] != nil {
			k.version++
		}
		k.names[name] = true
	}
}

// SpareNamespace also spares the addresses in that namespace.
func (k *Known) SpareNamespace(namespace string) {
	k.Spare(namespace)
	k.mu.Lock()
	defer k.mu.Unlock()
	if namespace != "" && !slices.Contains(k.namespaces, namespace) {
		k.namespaces = append(k.namespaces, namespace)
	}
}

// Publish tells of text that the user wrote outside any Secret.
func (k *Known) Publish(text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.public = append(k.public, text)
}

var celLiteral = regexp.MustCompile(`'[^']*'|"[^"]*"`)

// SpareLiterals spares the plain words that a condition of the user's spells out,
// so that it finds them in the stores. Pass the condition through InName for the rest.
func (k *Known) SpareLiterals(condition string) {
	for _, literal := range celLiteral.FindAllString(condition, -1) {
		if isWords(unquoted(literal)) {
			k.Spare(unquoted(literal))
		}
	}
}

// Include adds all that another set knows.
func (k *Known) Include(other *Known) {
	entries := other.snapshot()
	other.mu.RLock()
	names, public := slices.Collect(maps.Keys(other.names)), slices.Clone(other.public)
	other.mu.RUnlock()
	k.Spare(names...)
	k.change(func() {
		k.public = append(k.public, public...)
		for _, e := range entries {
			k.add(e)
		}
	})
}

func (k *Known) snapshot() []entry {
	k.mu.RLock()
	defer k.mu.RUnlock()
	entries := make([]entry, 0, len(k.entries))
	for _, e := range k.entries {
		entries = append(entries, *e)
	}
	return entries
}

// InName replaces the values in a key or a name, but for those of plain words.
func (k *Known) InName(text string) string { return k.replace(text, inNames) }

// InValue replaces the values in what a store holds. Texts that differed still do.
func (k *Known) InValue(text string) string { return k.replace(text, inValues) }

// InText replaces the values in what is written for people.
func (k *Known) InText(text string) string { return k.replace(text, inTexts) }

var token = regexp.MustCompile(digestStart + `[0-9a-f]{16}|[\w+/]+=*`)

// InRefusal also replaces short and common values that stand as a word.
func (k *Known) InRefusal(text string) string {
	text = k.InText(text)
	k.mu.RLock()
	defer k.mu.RUnlock()
	return token.ReplaceAllStringFunc(text, func(word string) string {
		if decoded, err := base64.StdEncoding.DecodeString(word); k.names[word] || k.entries[word] == nil && (err != nil || k.entries[string(decoded)] == nil) {
			return word
		}
		return Digest(word)
	})
}

// MayBeIn is false if the text, which may be JSON, has no value.
func (k *Known) MayBeIn(text string) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	_, found := k.spellings.find(text, 0, func(spelling, int) bool { return true })
	return found != ""
}

func (k *Known) replace(text string, where reach) string {
	if len(text) < shortest {
		return text
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	applies := func(s spelling, at int) bool {
		e := s.entry
		switch {
		case s.encoded && e.reach == inRefusals: // No word looks like that, but other short values do.
			return where == inTexts && standsAlone(text, at, len(s.text))
		case e.reach < where, k.names[e.value] && (!e.declared || e.reach < inNames && where == inTexts):
			return false
		case where == inTexts && strings.HasSuffix(s.text, "\n"): // The line stays one. The value without its end is known too.
			return false
		case s.encoded || e.reach == inNames:
			return true
		}
		return (len(e.value) >= longWord || standsAlone(text, at, len(s.text))) && (where != inTexts || !inStackFrame(text, at))
	}
	var out strings.Builder
	done := 0
	for {
		at, found := k.spellings.find(text, done, applies)
		if found == "" {
			break
		}
		out.WriteString(text[done:at] + Digest(found))
		done = at + len(found)
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
