package model

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/memo"
)

// IsLeaseCall spots a call about a lock that a leader must keep renewing, and that
// [LeaseOf] reads: any call about a Lease, and a write of such an annotation.
func IsLeaseCall(call history.Call) bool {
	if call.Store != history.Kubernetes || call.Kind == Leases || !call.Commits {
		return call.Kind == Leases
	}
	sent := history.Record{Value: call.Input}
	if len(call.Writes) > 0 {
		sent = call.Writes[0]
	}
	return ObjectOf(sent).hasLockAnnotation()
}

func (o Object) hasLockAnnotation() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.Metadata.Annotations)), IsLockAnnotation)
}

// LeaseOf returns how long a Lease, or the lock in an object's annotation, lasts, and whether anyone holds it.
func LeaseOf(record history.Record) (duration time.Duration, isHeld bool) {
	type terms struct {
		HolderIdentity       string
		LeaseDurationSeconds float64
	}
	object, _ := history.Decode[struct{ Spec terms }](record.Value)
	lease := object.Spec
	for _, value := range ObjectOf(record).Metadata.Annotations {
		if IsLockAnnotation(value) {
			lease, _ = history.Decode[terms](history.Value(value))
		}
	}
	return time.Duration(lease.LeaseDurationSeconds * float64(time.Second)), lease.HolderIdentity != ""
}

// lockShape is what tells whether an object, or a merge patch, is a lock.
type lockShape struct {
	// content has the fields of its data or spec. isBare tells that it has only metadata.
	content []string
	isBare  bool
	// hasMore tells that it has a status, or the like.
	hasMore bool
	// records has the fields of each JSON object in its data.
	records [][]string
}

var shapeOf = memo.Of(func(value []byte) lockShape {
	var parts map[string]json.RawMessage
	if json.Unmarshal(value, &parts) != nil {
		return lockShape{hasMore: true}
	}
	var shape lockShape
	for key, part := range parts {
		var fields map[string]json.RawMessage
		switch {
		case key == "kind" || key == "apiVersion" || key == "metadata" || slices.Contains([]string{"null", "{}", "[]"}, string(part)):
		case (key == "data" || key == "spec") && json.Unmarshal(part, &fields) == nil:
			for field, content := range fields {
				shape.content, shape.records = append(shape.content, field), append(shape.records, fieldsOf(content))
			}
		default:
			shape.hasMore = true
		}
	}
	shape.isBare = !shape.hasMore && len(shape.content) == 0
	return shape
})

// IsBare reports whether a Kubernetes object has nothing but metadata.
func IsBare(record history.Record) bool { return shapeOf(record.Value).isBare }

// IsLock spots a Lease, an object that holds nothing but the record of a lock, and an
// empty ConfigMap that a pod owns, which lasts as long as its leader.
func (k kubernetes) IsLock(record history.Record) bool {
	resource, name := k.Item(record.Key)
	if resource == Leases {
		return true
	}
	isCustom := strings.Count(resource, ".") >= 2
	if resource != "configmaps" && resource != "endpoints" && !isCustom || len(record.Value) > largestLock {
		return false
	}
	shape := shapeOf(record.Value)
	switch {
	case shape.hasMore:
		return false
	case !shape.isBare:
		return isLockRecord(resource+"/"+name, shape.content) || len(shape.records) == 1 && isLockRecord(name+"/"+shape.content[0], shape.records[0])
	}
	metadata := ObjectOf(record).Metadata
	isPods := resource == "configmaps" && len(metadata.OwnerReferences) == 1 && metadata.OwnerReferences[0].Kind == "Pod"
	var annotated []string
	for key := range metadata.Annotations {
		if key != OtherWriterKey {
			annotated = append(annotated, key[strings.LastIndex(key, "/")+1:])
		}
	}
	return isPods || isLockRecord(name, annotated) || ObjectOf(record).hasLockAnnotation()
}

func (k kubernetes) IsLockCall(call history.Call) bool {
	switch {
	case call.Kind == Leases:
		return true
	case len(call.Writes) == 1:
		return k.IsLock(call.Writes[0])
	case call.Verb != "patch":
		return false
	}
	// A patch shows only a part of its object, so the lack of data says nothing.
	patch := history.Record{Key: call.Key, Value: call.Input}
	return k.IsLock(patch) && len(ObjectOf(patch).Metadata.OwnerReferences) == 0
}

// candidateKey is how etcd's recipes for elections and locks name a candidate: by the id of its lease.
var candidateKey = regexp.MustCompile(`^(.*)/[0-9a-f]{13,16}$`)

func isCandidate(key string) bool {
	found := candidateKey.FindStringSubmatch(key)
	return found != nil && lockName.MatchString(found[1])
}

func (keys) IsLock(record history.Record) bool {
	return isCandidate(record.Key) || isLockRecord(record.Key, fieldsOf(record.Value))
}

// IsLockCall is false for a write that is only fenced by a lock.
func (k keys) IsLockCall(call history.Call) bool {
	return len(call.Writes) > 0 && !slices.ContainsFunc(call.Writes, func(write history.Record) bool { return !k.IsLock(write) })
}

func (p postgres) IsLock(record history.Record) bool {
	table, _ := p.Item(record.Key)
	return isLockRecord(table, fieldsOf(record.Value))
}

var identifier = regexp.MustCompile(`[A-Za-z_]\w*`)

// IsLockCall goes by the table's name and the columns that the statement mentions.
func (postgres) IsLockCall(call history.Call) bool {
	if !lockName.MatchString(call.Kind) {
		return false
	}
	s := signsOf(identifier.FindAllString(strings.ReplaceAll(call.Statement, call.Kind, ""), -1))
	return (s.holder || s.owner) && (s.renewal || s.expiry)
}

// A service's items are what a program made there.
func (service) IsLock(history.Record) bool   { return false }
func (service) IsLockCall(history.Call) bool { return false }
