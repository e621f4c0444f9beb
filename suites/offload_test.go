package suites

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

// One object in two stores loses an update. See docs/races.md#offload.
var offloadRace = race{
	name: "offload", kind: reference, onSharedCluster: true, needs: needing(etcd, kubeAPIServer, referenceOperator("offload")),
	subjects: []string{"single-row", "pointer-reapply", "hydrate-merge", "abort-retry", "no-retention", "inline"},
}

const (
	lostUpdate   = "no-lost-update"
	unresolvable = "version-resolves"

	upstreamRetention = 5 * time.Minute
	// shortRetention is for the schedules that must outlast it.
	shortRetention = 500 * time.Millisecond
)

var _ = offloadRace.schedule("concurrent-writers", row{
	"single-row": lostUpdate, "pointer-reapply": lostUpdate, "hydrate-merge": held, "abort-retry": held, "inline": held,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	first, second := o.launch(ctx, "writer-1"), o.launch(ctx, "writer-2")
	o.begin(ctx, first)
	o.writeOthers(ctx, first)

	s.by("writer-2 reads the workflow to finish node b, and is held before it writes")
	write := s.Gate.Hold(toxics.Match{Client: "writer-2", Commits: true})
	pending := second.Go(ctx, finish("demo", "b"))
	must(write.Reached(ctx))

	s.by("writer-1 reads the same version, finishes node a, and commits")
	Expect(first.Do(ctx, finish("demo", "a"))).To(succeed())

	s.by("writer-2 goes on, and meets a conflict")
	write.Release()
	Expect(<-pending).To(succeed())
})

var _ = offloadRace.schedule("read-between-writes", row{
	"single-row": unresolvable, "pointer-reapply": held, "hydrate-merge": held, "abort-retry": held,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	writer, reader := o.launch(ctx, "writer"), o.launch(ctx, "reader")
	o.begin(ctx, writer)
	o.writeOthers(ctx, reader)

	s.by("the writer is held between its two stores")
	write := s.Gate.Hold(toxics.Match{Client: "writer", Commits: true, Nth: 2})
	pending := writer.Go(ctx, finish("demo", "a"))
	must(write.Reached(ctx))

	s.by("the reader resolves the workflow")
	Expect(reader.Do(ctx, read("resolve", "demo"))).To(succeed())
	write.Release()
	Expect(<-pending).To(succeed())
})

var _ = offloadRace.schedule("crash-between-writes", row{
	"single-row": unresolvable, "pointer-reapply": held, "hydrate-merge": held, "abort-retry": held,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, shortRetention)
	writer := o.launch(ctx, "writer")
	o.begin(ctx, writer)

	s.by("the writer is killed after its write to the first store")
	crash := s.Gate.KillAfter(toxics.Match{Client: "writer", Commits: true}, writer.server)
	writer.Do(ctx, finish("demo", "a"))
	must(crash.Done(ctx))

	s.by("a collector starts, resolves the workflow, and looks for orphans")
	collector := o.launchCollector(ctx)
	Expect(collector.Do(ctx, read("resolve", "demo"))).To(succeed())
	o.collectOrphans(ctx)
})

var _ = offloadRace.schedule("lost-commit-reply", row{
	"pointer-reapply": held, "hydrate-merge": held, "abort-retry": held,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	writer, reader := o.launch(ctx, "writer"), o.launch(ctx, "reader")
	o.begin(ctx, writer)
	o.writeOthers(ctx, reader)

	s.by("the writer's row commits, the reply is lost, and the writer tries again")
	s.Gate.LoseReply(toxics.Match{Client: "writer", Verb: "commit"})
	Expect(writer.Do(ctx, finish("demo", "a"))).To(succeed())
	Expect(reader.Do(ctx, read("resolve", "demo"))).To(succeed())
})

var _ = offloadRace.schedule("late-watcher", row{
	"single-row": unresolvable, "hydrate-merge": held, "abort-retry": held, "no-retention": unresolvable,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	writer := o.launch(ctx, "writer")
	o.begin(ctx, writer)
	watcher := o.launch(ctx, "watcher", "--watch=demo")
	Expect(watcher.Do(ctx, read("next", "demo"))).To(succeed())
	o.writeOthers(ctx, writer)

	s.by("two nodes finish while the watcher's events are held")
	events := s.Gate.HoldEvents(toxics.Match{Client: "watcher"})
	Expect(writer.Do(ctx, finish("demo", "a"))).To(succeed())
	Expect(writer.Do(ctx, finish("demo", "b"))).To(succeed())

	s.by("the watcher gets the older event, and resolves its pointer")
	Expect(events.ReleaseOne(ctx)).To(Succeed())
	Expect(watcher.Do(ctx, read("next", "demo"))).To(succeed())
	events.Release()
	Expect(watcher.Do(ctx, read("next", "demo"))).To(succeed())
})

var _ = offloadRace.schedule("stale-collector", row{"hydrate-merge": unresolvable, "abort-retry": held}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, shortRetention)
	writer := o.launch(ctx, "writer")
	o.begin(ctx, writer)
	o.launchCollector(ctx)

	s.by("the collector's watch is held while a writer commits")
	events := s.Gate.HoldEvents(toxics.Match{Client: "collector"})
	Expect(writer.Do(ctx, finish("demo", "a"))).To(succeed())
	must(events.Await(ctx, 1))

	s.by("the new row outlives the retention, and the collector makes a pass")
	o.passes.Open()
	awaitPassOver(ctx, s, "collector", storedWorkflow(ctx, s, workflowKey(o.Offload, o.cluster, "demo")).Status.Version)
	events.Release()
	o.collectOrphans(ctx)
})

var _ = offloadRace.schedule("slow-database", row{
	"pointer-reapply": lostUpdate, "hydrate-merge": held, "abort-retry": held,
}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	first, second := o.launch(ctx, "writer-1"), o.launch(ctx, "writer-2")
	o.begin(ctx, first)
	o.writeOthers(ctx, first)

	s.by("writer-2 reads the workflow to finish node b, and its link to Postgres is slow")
	slow := must(s.Network.Slow(ctx, toxics.Between("writer-2", "postgres"), 3*time.Second, 0))
	get := s.Gate.Notice(toxics.Match{Client: "writer-2", Verb: "get"})
	pending := second.Go(ctx, finish("demo", "b"))
	must(get.Done(ctx))

	s.by("writer-1 overtakes it, and finishes node a")
	Expect(first.Do(ctx, finish("demo", "a"))).To(succeed())
	Expect(slow.Heal(ctx)).To(Succeed())
	Expect(<-pending).To(succeed())
})

var _ = offloadRace.schedule("database-partition", row{"hydrate-merge": held, "abort-retry": held}, func(ctx context.Context, s *scene) {
	o := newOffload(ctx, s, upstreamRetention)
	first, second := o.launch(ctx, "writer-1"), o.launch(ctx, "writer-2")
	o.begin(ctx, first)
	s.write(ctx, 4, 20*time.Millisecond, finishSharedNodes(first, second))
	awaitCommits(ctx, s, 10)

	s.by("Postgres is cut off while several writers work")
	cut := must(s.Network.Cut(ctx, toxics.Between("postgres", "writer-1", "writer-2")))
	get := s.Gate.Notice(toxics.Match{Client: "writer-1", Verb: "get", Name: "demo"})
	pending := first.Go(ctx, finish("demo", "a"))
	must(get.Done(ctx))

	s.by("Postgres comes back")
	Expect(cut.Heal(ctx)).To(Succeed())
	<-pending
	awaitCommits(ctx, s, 20)
})

// The migration's two mistakes, which an empty database hides.
var migrationRace = race{
	name: "offload", kind: reference, needs: needing(referenceOperator("offload")),
	subjects: []string{"wrong-column", "wrong-table", "sound-migration"},
}

var _ = migrationRace.schedule("backfill", row{
	"wrong-column": "migration-complete", "wrong-table": "migration-complete", "sound-migration": held,
}, func(ctx context.Context, s *scene) {
	migrator := newMigrator(ctx, s)
	s.by("a legacy table that has rows is migrated")
	migrator.Do(ctx, migrate)
})

var _ = migrationRace.schedule("backfill-crash", row{"sound-migration": held}, func(ctx context.Context, s *scene) {
	migrator := newMigrator(ctx, s)

	s.by("the migration is killed half-way")
	crash := s.Gate.KillAfter(toxics.Match{Client: "migrator", Verb: "update", Nth: 3}, migrator.server)
	migrator.Do(ctx, migrate)
	must(crash.Done(ctx))

	s.by("it runs again")
	Expect(migrator.server.Start(ctx)).To(Succeed())
	Expect(migrator.Do(ctx, migrate)).To(succeed())
})

var migrate = workloads.Request{Verb: "migrate", Commits: true, Body: history.Value("{}")}

func newMigrator(ctx context.Context, s *scene) replica {
	database := must(s.Postgres(ctx))
	Expect(database.Exec(ctx, `
		CREATE TABLE offloaded_nodes (uid text PRIMARY KEY, nodes jsonb);
		CREATE TABLE archived_workflows (uid text PRIMARY KEY, clustername text);
		INSERT INTO offloaded_nodes
			SELECT 'uid-' || n, jsonb_build_object('node-' || n, '{"phase": "Succeeded"}'::jsonb) FROM generate_series(1, 6) n`)).To(Succeed())
	s.Require(invariants.MigrationComplete{Table: "offloaded_nodes", Columns: []string{"clustername", "version"}})
	server, user := s.serve(ctx, fixtures.Operator{
		Name: "migrator", Program: builtOperator(ctx, "offload"), Args: []string{"--migration=" + s.subject},
		Env: []string{"DATABASE_URL=" + must(database.URL(ctx, "migrator"))},
	})
	return replica{user, server}
}
