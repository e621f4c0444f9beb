package model

import (
	"regexp"
	"strings"

	"github.com/racelab/racelab/history"
)

type postgres struct{}

func (p postgres) IsBackground(call history.Call) bool {
	return call.Verb == "ping" || p.IsLockCall(call)
}

// Accesses goes by table, since a statement does not say which rows it will meet.
func (postgres) Accesses(call history.Call) []Access {
	return []Access{{Store: call.Store, Kind: call.Kind, Prefix: true}}
}

// A row without a primary key is keyed by its digest and a number.
var keylessRow = regexp.MustCompile(`^[0-9a-f]{12}-\d+$`)

func (postgres) Item(key string) (table, name string) {
	table, name, _ = strings.Cut(key, "/")
	if keylessRow.MatchString(name) {
		name = "*"
	}
	return table, name
}

func (postgres) Describe(table, name string) string {
	if table == history.PostgresSchema {
		return name
	}
	return table + " row " + name
}
