package model

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The parts that a field may play in the record of a lock, by its [FieldWord].
var (
	// A leader or a holder says more than an owner, which most things have.
	holderField = regexp.MustCompile(`^(?:current|lock|lease)?(?:holder|leader|lockedby|heldby)(?:identity|id|name|pod)?$`)
	ownerField  = regexp.MustCompile(`^(?:current|lock|lease)?(?:owner|identity|master|primary|pod|node|host|instance|replica)(?:identity|id|name)?$`)
	renewField  = regexp.MustCompile(`^(?:last)?(?:renew|heartbeat|seen)`)
	expiryField = regexp.MustCompile(`expir|until$|^deadline$|^ttl|^(?:lease)?duration`)
	timeField   = regexp.MustCompile(`^(?:last)?(?:acquire|lock|update|modifie|create|elect)(?:d|ed)?(?:at|time)?$|^(?:time|timestamp|ts|at|since)$`)
	// otherField is the lock's own name, or a count of its terms.
	otherField = regexp.MustCompile(`^(?:lock|lease)?(?:id|name|key)$|transitions$|^(?:term|epoch|version|generation|fence|fencingtoken)$`)

	lockName = regexp.MustCompile(`(?:^|[^a-zA-Z])(?i:leader|election|lock|mutex)s?(?:$|[^a-z])|[a-z](?:Leader|Election|Lock|Mutex)`)
)

// lockSigns is what the fields of a record say.
type lockSigns struct{ holder, owner, renewal, expiry, time, foreign bool }

func signsOf(fields []string) lockSigns {
	var s lockSigns
	for _, field := range fields {
		switch word := FieldWord(field); {
		case holderField.MatchString(word):
			s.holder = true
		case ownerField.MatchString(word):
			s.owner = true
		case renewField.MatchString(word):
			s.renewal = true
		case expiryField.MatchString(word):
			s.expiry = true
		case timeField.MatchString(word):
			s.time = true
		case !otherField.MatchString(word):
			s.foreign = true
		}
	}
	return s
}

// isLockRecord reports whether fields say who holds something and until when, and
// nothing else. A reservation says that too, so either its holder renews it, or the
// item is called a lock.
func isLockRecord(name string, fields []string) bool {
	s := signsOf(fields)
	if s.foreign {
		return false
	}
	return s.holder && s.renewal || (s.holder && s.time || (s.holder || s.owner) && (s.renewal || s.expiry)) && lockName.MatchString(name)
}

// largestLock spares larger values the cost of being parsed.
const largestLock = 4 << 10

// fieldsOf returns the keys of a JSON object, which may be within a string.
func fieldsOf(value []byte) []string {
	if len(value) == 0 || len(value) > largestLock {
		return nil
	}
	var inner string
	if value[0] == '"' && json.Unmarshal(value, &inner) == nil {
		value = []byte(inner)
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	return slices.Sorted(maps.Keys(object))
}

// IsLockAnnotation spots the record that client-go and its ports keep in an annotation.
func IsLockAnnotation(value string) bool {
	return strings.HasPrefix(value, "{") && strings.Contains(value, `"holderIdentity"`) && slices.Contains(fieldsOf([]byte(value)), "holderIdentity")
}
