package exploretest

import (
	"context"
	"strings"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Steps on the cache named demo, as racelab.yaml has them.
const (
	Demo       = "apiVersion: example.com/v1, kind: Cache, name: demo"
	ApplyDemo  = "{apply: {apiVersion: example.com/v1, kind: Cache, metadata: {name: demo}, spec: {size: 1, auth: token}}}"
	ResizeDemo = "{patch: {" + Demo + ", merge: {spec: {size: 2}}}}"
	DeleteDemo = "{delete: {" + Demo + "}}"
	ApplyToken = "{apply: {apiVersion: v1, kind: Secret, metadata: {name: token}}}"
)

// Config returns one with further keys, and its only workload as a plan with no fault.
func Config(keys string, steps ...string) (*config.Config, plan.Plan) {
	if !strings.Contains(keys, "cluster:") {
		keys += "\ncluster: {}"
	}
	text := keys + "\noperator: {command: [./manager]}\nworkloads:\n- name: w\n  steps:\n"
	for _, step := range steps {
		text += "  - " + step + "\n"
	}
	c := must(config.Parse(context.Background(), "racelab.yaml", []byte(text), &manifests.Helm{}))
	return c, plan.Plan{Workload: "w", Steps: c.Workloads[0].Steps}
}
