package history

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/racelab/racelab/internal/redact"
)

var anyDigest = regexp.MustCompile(`sha256:[0-9a-f]{16}`)

// logParts capture, from the widest to the narrowest, what may be one value in a log.
var logParts = []*regexp.Regexp{
	regexp.MustCompile(`[:= ]\\*"([^"\\\n]{6,})`),
	regexp.MustCompile(`([^\s"'\\]{6,})`),
	regexp.MustCompile(`=([^\s"'\\]{6,})`),
	regexp.MustCompile(`([\w+/-]{6,}=*)`),
	regexp.MustCompile(`(\w{6,})`),
}

// LogRedactor returns a function that replaces the values of the history's Secrets
// in a log that an earlier release stored as it was written. The history has only
// their digests, so it finds a value that stands as a word or a quoted string of its own.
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
			if sum := redact.Sum([]byte(stored)); digests[sum] && !names[part] {
				return sum
			}
		}
		return part
	}
	return func(log string) string {
		for i := 0; i < len(logParts) && len(digests) > 0; i++ {
			log = redact.ReplaceGroup(logParts[i], log, replace)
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
