package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/racelab/racelab/internal/input/manifests"
)

// adapt fits the samples to a lab. The config gets a copy of each that this changes.
func (w *workload) adapt() {
	edits := []func(manifests.Object){putOffSchedules}
	// A copy cannot have a Secret's values, so a file with one stays where it is, and the rest with it.
	if !slices.ContainsFunc(w.samples(), func(s *sample) bool { return s.isWhole && s.hasSecret() && s.edited(leaveDefault) != s }) {
		edits = append(edits, leaveDefault)
	}
	fit := func(s *sample) *sample {
		s = s.edited(edits...)
		if !s.isWhole {
			s = s.edited(makeUpSecret)
		}
		return s
	}
	w.main = fit(w.main)
	for _, samples := range [][]*sample{w.before, w.after} {
		for i := range samples {
			samples[i] = fit(samples[i])
		}
	}
}

func (s *sample) hasSecret() bool { return slices.ContainsFunc(s.objects, isSecret) }

func isSecret(o manifests.Object) bool { return o.GetKind() == "Secret" && o.GetAPIVersion() == "v1" }

// edited returns s itself if the edits change nothing. Other workloads share s, so it stays as it is.
func (s *sample) edited(edits ...func(manifests.Object)) *sample {
	copied, isChanged := &sample{file: s.file}, false
	for _, original := range s.objects {
		o := original
		o.Unstructured = original.DeepCopy()
		for _, edit := range edits {
			edit(o)
		}
		copied.objects, isChanged = append(copied.objects, o), isChanged || !equality.Semantic.DeepEqual(o.Object, original.Object)
		if slices.ContainsFunc(s.subjects, func(subject manifests.Object) bool { return subject.Unstructured == original.Unstructured }) {
			copied.subjects = append(copied.subjects, o)
		}
	}
	if !isChanged {
		return s
	}
	return copied
}

// leaveDefault is for a sample that means "default" as the reader's namespace. It then
// meets the samples that name none, and its runs can share a control plane.
func leaveDefault(o manifests.Object) { o.LeaveNamespace("default") }

var (
	namesSchedule = regexp.MustCompile(`(?i)schedules?$|^cron`)
	cronLine      = regexp.MustCompile(`^@(every \w+|hourly|daily|midnight)$|^[\d*][\d*/,-]*( [\w*?/,-]+){4,5}$`)
)

// leapDay is the rarest moment that every reader of five fields accepts.
const leapDay = "0 0 29 2 *"

// putOffSchedules keeps a sample from firing by the real clock, in some runs and not in others.
func putOffSchedules(o manifests.Object) {
	var putOff func(key string, value any) any
	putOff = func(key string, value any) any {
		switch v := value.(type) {
		case string:
			if namesSchedule.MatchString(key) && cronLine.MatchString(v) {
				if len(strings.Fields(v)) == 6 { // The first field counts seconds.
					return "0 " + leapDay
				}
				return leapDay
			}
		case []any:
			for i := range v {
				v[i] = putOff(key, v[i])
			}
		case map[string]any:
			for field := range v {
				v[field] = putOff(field, v[field])
			}
		}
		return value
	}
	putOff("spec", o.Object["spec"])
}

// makeUpSecret keeps a Secret's keys, and none of its values.
func makeUpSecret(o manifests.Object) {
	if !isSecret(o) {
		return
	}
	values := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		given, _ := o.Object[field].(map[string]any)
		for key := range given {
			values[key] = madeUpValue
		}
		delete(o.Object, field)
	}
	o.Object["stringData"] = values
}
