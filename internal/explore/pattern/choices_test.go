package pattern_test

// choice is what a pattern proposes for a workload, as told puts it.
type choice struct {
	pattern, name string
	of            workload
	want          []string
}

var choices = []choice{
	{"crash", "each write that changed something", resized, []string{
		"In step 1, the operator is killed once its create of statefulsets.apps demo has committed, and restarts.",
		"In step 2, the operator is killed once its update of statefulsets.apps demo has committed, and restarts.",
		"1 pruned: the write changed nothing",
	}},
	{"crash", "only writes that every run made", unsteady, []string{
		"In step 1, the operator is killed once its create of configmaps demo-* has committed, and restarts.",
		"In step 1, the operator is killed once its update of caches.example.com demo (status) has committed, and restarts.",
		"In step 1, the operator is killed once its update of caches.example.com demo (status) number 2 has committed, and restarts.",
	}},
	{"crash", "the write that removes a last finalizer", recreated(false), []string{
		"In step 2, the operator is killed once its patch of caches.example.com demo has committed, and restarts.",
	}},
	{"lost-reply", "each write that changed something", resized, []string{
		"In step 1, the operator's create of statefulsets.apps demo commits, but the operator gets an error.",
		"In step 2, the operator's update of statefulsets.apps demo commits, but the operator gets an error.",
		"1 pruned: the write changed nothing",
	}},
	{"failed-write", "a conflict only where one can be", resized, []string{
		"In step 1, the operator's create of statefulsets.apps demo is refused with a server error.",
		"In step 2, the operator's update of statefulsets.apps demo is refused with a server error.",
		"In step 2, the operator's update of statefulsets.apps demo is refused with a conflict.",
		"1 pruned: the write changed nothing",
	}},
	{"failed-write", "a read in a transaction", stored, []string{
		"In step 1, the operator's insert of accounts is refused with a server error.",
		`In step 1, the operator's "SELECT * FROM accounts WHERE id = ?" is refused with a conflict.`,
	}},
	{"stale-cache", "each watch that had events", resized, []string{
		"In step 1, the operator hears of changes to caches.example.com late.",
		"In step 1, the operator hears of changes to pods late.",
		"From step 1 through step 2, the operator hears of changes to caches.example.com late.",
		"From step 1 through step 2, the operator hears of changes to pods late.",
		"In step 2, the operator hears of changes to caches.example.com late.",
		"1 pruned: the watch had no event in the step",
	}},
	{"stale-cache", "a retry where a name varies and a write follows", generating, []string{
		"In step 1, the operator hears of changes to caches.example.com late.",
		"In step 1, the operator hears of changes to configmaps late.",
		"In step 1, the operator hears of changes to pods late.",
		"In step 1, the operator hears of changes to secrets late.",
		"In step 1, the operator hears of changes to configmaps late, and a write after its create of configmaps demo-* is refused.",
	}},
	{"coalesce", "two steps in a row", resized, []string{
		"The operator sees steps 1 and 2 as one change.",
	}},
	{"coalesce", "not across a wait", awaited, []string{
		"1 pruned: the second step waits for the operator",
	}},
	{"coalesce", "not past a finalizer", recreated(false), []string{
		"The operator sees steps 1 and 2 as one change.",
		"The operator sees steps 2 and 3 as one change. Invalid: a finalizer holds Cache demo, so it cannot be made again before the operator has seen its deletion",
	}},
	{"time-travel", "lists from the cache", recreated(true), []string{
		"After step 2, the operator restarts and first sees caches.example.com as they were after step 1.",
		"After step 3, the operator restarts and first sees caches.example.com as they were at the delete in step 2.",
		"After step 3, the operator restarts and first sees caches.example.com as they were after step 2.",
	}},
	{"time-travel", "consistent lists", recreated(false), []string{
		"3 pruned: the operator never lists with resourceVersion=0, so it cannot be shown the past",
	}},
	{"partition", "each link in use", stored, []string{
		"In step 1, the operator is cut off from postgres.",
		"2 pruned: the link was idle in the step",
	}},
	{"latency", "each program's own link", collected, []string{
		"In step 1, collector's link to etcd is slow.",
		"In step 1, the operator's link to etcd is slow.",
		"2 pruned: the link was idle in the step",
	}},
	{"failover", "two replicas", replicated, []string{
		"In step 1, the leader is killed, and the standby takes over.",
		"In step 1, the leader is paused, and resumes after its successor has acted.",
	}},
	{"failover", "one replica", resized, nil},
	{"drift", "children that last", parent, []string{
		"After step 2, another client changes data.redis.conf of ConfigMap demo.",
		"After step 2, another client changes spec.secret of Deployment demo.",
		"After step 2, another client deletes ConfigMap demo.",
		"After step 2, another client deletes Deployment demo.",
		"After step 2, another client deletes Secret demo.",
		"1 pruned: the child holds data that no operator can bring back",
	}},
	{"drift", "its check is off", parent.with("checks: {repairs-drift: off}"), nil},
	{"slow-pods", "steps that start pods", resized, []string{
		"In step 1, the new pods are slow to turn Ready.",
		"In step 1, the new pods are slow to turn Ready, and the user takes step 2 meanwhile.",
	}},
	{"slow-pods", "pods with probes, and pods that go", probed, []string{
		"In step 1, the new pods are slow to turn Ready.",
		"In step 1, the new pods are slow to turn Ready, and the user takes step 2 meanwhile.",
		"In step 1, the new pods run, and are slow to pass their probes.",
		"In step 2, the deleted pods are slow to end.",
	}},
	{"slow-passes", "steps with edits", resized, []string{
		"In step 2, each edit by the operator takes over a second.",
	}},
	{"overtake", "by the user and another writer", resized, []string{
		"In step 1, the operator's create of statefulsets.apps demo is held while the user takes step 2.",
		"In step 1, the operator's create of statefulsets.apps demo is held while the user deletes the step's object. Ends with step 2: delete Cache demo",
		"In step 2, the operator's update of statefulsets.apps demo is held while the user deletes the step's object. Ends with step 3: delete Cache demo",
		"In step 2, the operator's update of statefulsets.apps demo is held while another client annotates that object.",
		"2 pruned: the two touch no item in common",
	}},
	{"overtake", "by another program", collected, []string{
		"In step 1, the operator's put of /blobs/a is held while collector goes ahead.",
		"In step 1, the reply to collector's get of /blobs/ is held while the operator goes ahead.",
		"1 pruned: the two touch no item in common",
	}},
	{"failed-read", "each sort of read, and each first watch", resized, []string{
		"At the start, the operator's watch of caches.example.com is refused with a server error.",
		"At the start, the operator's watch of pods is refused with a server error.",
		"In step 1, the operator's get of secrets token is refused with a server error.",
	}},
	{"outage", "on Kubernetes", unsteady, []string{
		"In step 1, kubernetes refuses all of the operator's calls for a while.",
		"In step 1, the operator's create of configmaps demo-* is refused several times in a row.",
		"In step 1, the operator's update of caches.example.com demo (status) is refused several times in a row.",
		"In step 1, the operator's update of caches.example.com demo (status) number 2 is refused several times in a row.",
		"In step 1, kubernetes tells the operator for a while that it sends too many requests.",
	}},
	{"outage", "on Postgres, with a lease", stored, []string{
		"In step 1, postgres refuses all of the operator's calls for a while.",
		"In step 1, the operator is cut off from kubernetes for longer than its lease.",
		"In step 1, the operator's insert of accounts is refused several times in a row.",
	}},
	{"restart", "one cache", resized, []string{
		"After step 1, the operator restarts.",
		"In step 1, the operator is down, and starts afterwards.",
		"In step 1, the operator gets SIGTERM while its create of statefulsets.apps demo is on its way, and restarts.",
		"After step 2, the operator restarts.",
		"In step 2, the operator is down, and starts afterwards.",
		"In step 2, the operator gets SIGTERM while its update of statefulsets.apps demo is on its way, and restarts.",
		"1 pruned: the write changed nothing",
		"2 pruned: no list has two items to reorder",
	}},
	{"restart", "two caches", paired, []string{
		"After step 1, the operator restarts.",
		"In step 1, the operator is down, and starts afterwards.",
		"After step 1, the operator restarts and gets its lists in reverse order.",
	}},
	{"foreground-delete", "each delete", recreated(false), []string{
		"In step 2, the user deletes in the foreground, so that the object outlasts its dependents.",
	}},
}
