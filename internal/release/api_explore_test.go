package release_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/racelab/racelab/explore"
	. "github.com/racelab/racelab/internal/labtest"
)

func self(t *testing.T) string { return Must(os.Executable())(t) }

// playShop is the program under test, which bills an order, or the user who places it.
// A careless shop gives up after an error.
func playShop(role string) {
	ctx := context.Background()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{os.Getenv("ETCD_ENDPOINTS")}})
	if err != nil {
		log.Fatal(err)
	}
	put := func(key string) error {
		_, err := client.Put(ctx, key, "tea")
		return err
	}
	if role == "user" {
		if err := put("/order"); err != nil {
			log.Fatal(err)
		}
		return
	}
	for range client.Watch(ctx, "/order", clientv3.WithRev(1)) {
		for put("/bill") != nil && role != "careless" {
			log.Print("trying again")
		}
	}
}

func TestReleasedAPIExploresAndReplays(t *testing.T) {
	t.Parallel()
	Prepare(t, "process", Etcd)
	g, ctx, dir := NewWithT(t), t.Context(), t.TempDir()
	config := func(role string) string {
		path := filepath.Join(dir, role+".yaml")
		Check(t, os.WriteFile(path, fmt.Appendf(nil, `
operator: {command: [%[1]q, shop, %[2]s], env: {ETCD_ENDPOINTS: "${ETCD_ENDPOINTS}"}}
patterns: [failed-write]
references: 2
settle: {patience: 1s, deadline: 2s, timeout: 30s}
workloads: [{name: order, steps: [{exec: [%[1]q, shop, user]}]}]
`, self(t), role), 0o600))
		return path
	}

	found := Must(explore.Run(ctx, explore.Options{Config: config("careless"), Out: filepath.Join(dir, "out"), Runtime: "process"}))(t)
	g.Expect(found).NotTo(explore.FindNothing())
	g.Expect(found.Findings).To(HaveLen(1), found.String())
	plan := filepath.Join(found.Findings[0].Dir, "plan.yaml")
	g.Expect(explore.Replay(ctx, plan, explore.Options{Config: config("sound"), Runtime: "process"})).To(explore.FindNothing())

	// This is all that a generated test calls.
	text := string(Must(os.ReadFile(plan))(t))
	result, err := explore.ReplayText(ctx, text, explore.Options{Strict: true, Progress: t.Output(), Config: config("careless"), Runtime: "process"})
	Check(t, err)
	g.Expect(result.Passed()).To(BeFalse())
	g.Expect(fmt.Sprint(result)).To(ContainSubstring("/bill"))
}
