package state

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// Gravity tells what a difference puts at stake. A greater one is graver.
type Gravity int

// The gravities, from the least.
const (
	// GravityStatus is a field in the status of a Kubernetes object.
	GravityStatus Gravity = iota + 1
	// GravityObject is any Kubernetes object that is neither a workload nor data.
	GravityObject
	// GravityWorkload is a pod, or what makes pods.
	GravityWorkload
	// GravityData is what cannot be made again: a claim, a volume, a snapshot, a
	// Secret, a row, a key, or an item of an outside service.
	GravityData
)

func (g Gravity) String() string {
	switch g {
	case GravityStatus:
		return "status"
	case GravityObject:
		return "object"
	case GravityWorkload:
		return "workload"
	case GravityData:
		return "data"
	}
	return "none"
}

// groupKind is a Kubernetes kind.
type groupKind struct{ group, kind string }

var gravities = map[groupKind]Gravity{
	{"", "PersistentVolumeClaim"}:                        GravityData,
	{"", "PersistentVolume"}:                             GravityData,
	{"", "Secret"}:                                       GravityData,
	{"snapshot.storage.k8s.io", "VolumeSnapshot"}:        GravityData,
	{"snapshot.storage.k8s.io", "VolumeSnapshotContent"}: GravityData,
	{"", "Pod"}:                   GravityWorkload,
	{"", "ReplicationController"}: GravityWorkload,
	{"apps", "Deployment"}:        GravityWorkload,
	{"apps", "StatefulSet"}:       GravityWorkload,
	{"apps", "DaemonSet"}:         GravityWorkload,
	{"apps", "ReplicaSet"}:        GravityWorkload,
	{"batch", "Job"}:              GravityWorkload,
	{"batch", "CronJob"}:          GravityWorkload,
}

// Gravity goes by the kind of the item, unless only its status differs.
func (d Difference) Gravity() Gravity {
	switch {
	case d.Store != history.Kubernetes:
		return GravityData
	case d.IsInStatus():
		return GravityStatus
	}
	return cmp.Or(gravities[groupKind{d.Group, d.Kind}], GravityObject)
}

// IsOfExistence reports whether an item is missing, or should not be there.
func (d Difference) IsOfExistence() bool { return d.Damage == Missing || d.Damage == Extra }

// IsOfChurn reports whether an item was created or deleted too often.
func (d Difference) IsOfChurn() bool { return d.Damage == ExtraCreates || d.Damage == ExtraDeletes }

// IsOfField reports whether an item is there, with another value at Path.
func (d Difference) IsOfField() bool { return d.Damage == Changed }

// IsInStatus reports whether the field is in the status of a Kubernetes object.
// A column or a key that is called status is data.
func (d Difference) IsInStatus() bool {
	return d.IsOfField() && d.Store == history.Kubernetes && isWithin(d.Path, "status")
}

// ofAttempts matches the fields in which a queue or an outbox counts its tries, and keeps their errors.
var ofAttempts = regexp.MustCompile(`^(?:last|num|n)?(?:attempt(?:s|ed)?|retry|retries|tries|errors?|failures)(?:by|at|count|message)?$`)

// countOfAttempts matches such a count at any depth, and behind any prefix of its library's.
var countOfAttempts = regexp.MustCompile(`(?:^|[.:/"])(?:attempt|retry|rescue|redelivery|requeue)count\W*$`)

// IsOfAttempts reports whether a row or a key differs in a field whose name says that it is a record of attempts.
func (d Difference) IsOfAttempts() bool {
	field, _, _ := strings.Cut(strings.ReplaceAll(d.Path, "[", "."), ".")
	return d.IsOfField() && (d.Store == history.Postgres || d.Store == history.Etcd) &&
		(ofAttempts.MatchString(model.FieldWord(field)) || countOfAttempts.MatchString(model.FieldWord(d.Path)))
}

// gravestFirst sorts in place, and keeps the order of those that are equally grave.
func (r Reference) gravestFirst(differences []Difference) []Difference {
	if !r.Masks.ByMeaning {
		return differences
	}
	slices.SortStableFunc(differences, func(a, b Difference) int { return cmp.Compare(b.Gravity(), a.Gravity()) })
	return differences
}
