package state

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z| ?[+-]\d\d(?::?\d\d)?(?: [A-Z]{3,4})?)?`)

// near is how far from a run's start a time is still a reading of its clock, in any zone.
const near = 48 * time.Hour

// Times returns the timestamps that text spells out.
func Times(text string) []string { return timestamp.FindAllString(text, -1) }

// parseTime reads a timestamp to the second, and leaves out its zone.
func parseTime(stamp string) (time.Time, bool) {
	t, err := time.Parse(time.DateTime, strings.Replace(stamp[:len(time.DateTime)], "T", " ", 1))
	return t, err == nil
}

// isNear is true of every time if the run's start is not known.
func (s Setting) isNear(stamp string) bool {
	t, isTime := parseTime(stamp)
	return s.Started.IsZero() || isTime && t.After(s.Started.Add(-near)) && t.Before(s.Started.Add(near))
}

// farTimes returns those in a value that no symbol has replaced, but for the workload's own.
func (s Setting) farTimes(value string) []string {
	if !strings.Contains(value, ":") {
		return nil
	}
	return slices.DeleteFunc(Times(value), func(stamp string) bool { return slices.Contains(s.Literals, stamp) })
}

// followsClock spots a time that is whole days from the run's own, such as the end of
// a certificate. Runs that began in the same second agree on it, and later ones do not.
func (s Setting) followsClock(stamp string) bool {
	const day, early, late = 24 * 60 * 60, 60, 20 * 60
	t, isTime := parseTime(stamp)
	past := ((t.Unix()-s.Started.Unix()+early)%day + day) % day
	return isTime && t.Second() != 0 && past < early+late
}

// hideFarTimes leaves of each only on which side of the run it lies.
func (s Setting) hideFarTimes(value string) string {
	for _, stamp := range s.farTimes(value) {
		symbol := "<earlier time>"
		if t, _ := parseTime(stamp); t.After(s.Started) {
			symbol = "<later time>"
		}
		value = strings.Replace(value, stamp, symbol, 1)
	}
	return value
}
