package pattern

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/baseline"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/explore/trial"
	"github.com/racelab/racelab/internal/store/model"
	"github.com/racelab/racelab/toxics"
)

// drift has another client delete a child, or edit one of its fields.
var drift = Pattern{
	Name:  "drift",
	Needs: func(f plan.Fault) string { return unless(f.Object != nil, "an object") },
	Plans: planDrift,
	Describe: func(f plan.Fault) string {
		if f.Patch == nil {
			return fmt.Sprintf("After step %d, another client deletes %s", f.Step, f.Object)
		}
		return fmt.Sprintf("After step %d, another client changes %s of %s", f.Step, f.Edit, f.Object)
	},
	Oracle: func(plan.Fault) check.Oracle { return check.Oracle{Check: check.RepairsDrift{}.Name()} },
	Arm: func(_ context.Context, s *trial.Stage, f plan.Fault) (trial.Armed, error) {
		return trial.Armed{Heal: func(ctx context.Context) error { return interfere(ctx, s, f) }}, nil
	},
}

func planDrift(p *Proposals) {
	if p.Config.Checks[check.RepairsDrift{}.Name()] == check.Off {
		return
	}
	for _, r := range p.rounds() {
		objects, _ := plan.Applied(p.through(r)) // Without them, fewer fields are edited.
		var asked []plan.Leaf
		for _, o := range objects {
			asked = append(asked, plan.Leaves(o.Object["spec"])...)
		}
		for _, child := range r.Children {
			if child.APIVersion == "v1" && (child.Kind == "PersistentVolumeClaim" || child.Kind == "PersistentVolume" || child.Kind == "Namespace") {
				p.prune(1, "the child holds data that no operator can bring back")
				continue
			}
			p.addOn(p.through(r), plan.Fault{Step: r.First, Object: &child.Target})
			for _, field := range editable(child, asked) {
				p.addOn(p.through(r), plan.Fault{Step: r.First, Object: &child.Target, Edit: strings.Join(field.Path, "."), Patch: driftOf(field)})
			}
		}
	}
}

// editable picks up to two fields that an operator is sure to care about: data, an
// image, a count of replicas, or a value that the user asked for.
func editable(child baseline.Child, asked []plan.Leaf) []plan.Leaf {
	// A Secret's values are not in the history, and these two are replaced rather than edited.
	if slices.Contains([]string{"v1 Secret", "v1 Pod", "batch/v1 Job"}, child.APIVersion+" "+child.Kind) {
		return nil
	}
	var fields []plan.Leaf
	for _, field := range child.Set {
		top, last := field.Path[0], field.Path[len(field.Path)-1]
		text, isText := field.Value.(string)
		isFixed := slices.ContainsFunc(field.Path, func(key string) bool {
			return slices.Contains([]string{"metadata", "selector", "volumeClaimTemplates", "name"}, key)
		})
		isAsked := isText && len(text) > 1 && slices.ContainsFunc(asked, func(a plan.Leaf) bool { return a.Value == field.Value })
		if _, isTruth := field.Value.(bool); !isTruth && (top == "data" || top == "spec" && !isFixed && (isAsked || last == "image" || last == "replicas")) {
			fields = append(fields, field)
		}
	}
	return fields[:min(len(fields), 2)]
}

func driftOf(field plan.Leaf) *plan.JSON {
	value := any("drifted")
	if number, isNumber := field.Value.(float64); isNumber {
		value = int64(number) + 1
	}
	pointer := ""
	for _, key := range field.Path {
		pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
	}
	return &plan.JSON{Value: []any{map[string]any{"op": "replace", "path": pointer, "value": value}}}
}

func interfere(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	if s.Cluster == nil {
		return errNoCluster
	}
	if err := s.AwaitSettled(ctx); err != nil {
		return err
	}
	return deleteOrEdit(ctx, s, f)
}

// deleteOrEdit does to the fault's object what its patch says, or deletes it if there is none.
func deleteOrEdit(ctx context.Context, s *trial.Stage, f plan.Fault) error {
	var records []history.Record
	s.Recorder.View(func(h *history.History) { records = h.Contents(history.Kubernetes, "") })
	stable := s.Namer()
	at := slices.IndexFunc(records, func(r history.Record) bool {
		return baseline.TargetOf(model.ObjectOf(r), s.Cluster.Namespace, stable).Same(*f.Object)
	})
	if at < 0 {
		return trial.ErrUnfired
	}
	other, err := s.Cluster.OtherWriter(ctx)
	if err != nil {
		return err
	}
	text, do := "delete "+f.Object.String(), func() error { return other.Delete(ctx, records[at].Key) }
	if f.Patch != nil {
		text, do = fmt.Sprintf("change %s of %s", f.Edit, f.Object), func() error { return other.Edit(ctx, records[at].Key, history.ValueOf(f.Patch.Value)) }
	}
	if err := toxics.Interfere(s.Recorder, traffic.OtherWriter, text, do); err != nil {
		return trial.ErrRefused
	}
	// The state would look right until the observer has seen the change.
	return s.CatchUp(ctx)
}
