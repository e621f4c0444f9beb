// Package suites holds the scenarios as Ginkgo specs.
//
// The five races are allocator, offload, scale, rolling and learner, each in the
// file of its name. A longer name, such as offload_argo_test.go, adds to that race.
// etcd_test.go tests etcd itself, and soak_test.go has the random chaos.
//
// A race lists its subjects. Each of its schedules has a row of expected verdicts
// and one story, which runs unchanged against every subject in the row.
// race_test.go turns those into specs, select_test.go picks some, and suite_test.go runs them.
package suites
