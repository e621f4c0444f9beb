package check

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// Member is a Ready pod that has an owner, and is meant to go on running.
type Member struct {
	Namespace, Name, Node string
	// Group is the same for the pods whose names differ only by an index, or by what the server has added.
	Group string
	// IsPrimary tells that a label of its own, or its custom object's status, says so.
	IsPrimary, HasClaim bool
}

type memberPod struct {
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		NodeName string
		Volumes  []struct{ PersistentVolumeClaim *struct{} }
	}
}

var (
	primaryWord = regexp.MustCompile(`(?i)^(primary|leader|master)$`)
	primaryKey  = regexp.MustCompile(`(?i)^(current)?(primary|leader|master)(pod|name|node|instance)?$`)
	lastIndex   = regexp.MustCompile(`\d+$`)
)

// Members returns those after the events, by their names.
func Members(events []*history.Event) (members []Member) {
	objects := objectsAfter(events)
	primaries := primariesIn(objects)
	for _, o := range serving(objects) {
		pod, _ := history.Decode[memberPod](o.event.Change.Value)
		m := Member{
			Namespace: o.Metadata.Namespace, Name: o.Metadata.Name, Node: pod.Spec.NodeName,
			Group: lastIndex.ReplaceAllString(o.Metadata.Name, "*"), IsPrimary: primaries[o.Metadata.Name],
		}
		if o.Metadata.GenerateName != "" {
			m.Group = o.Metadata.GenerateName + "*"
		}
		for _, value := range pod.Metadata.Labels {
			m.IsPrimary = m.IsPrimary || primaryWord.MatchString(value)
		}
		for _, volume := range pod.Spec.Volumes {
			m.HasClaim = m.HasClaim || volume.PersistentVolumeClaim != nil
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// primariesIn returns the pods that statuses name as such, by a name or a host name.
func primariesIn(objects []object) map[string]bool {
	names := map[string]bool{}
	for _, o := range objects {
		if !o.isCustom() {
			continue
		}
		custom, _ := history.Decode[struct{ Status map[string]json.RawMessage }](o.event.Change.Value)
		for key, value := range custom.Status {
			if host, _ := history.Decode[string](history.Value(value)); primaryKey.MatchString(key) {
				name, _, _ := strings.Cut(host, ".")
				names[name] = true
			}
		}
	}
	return names
}
