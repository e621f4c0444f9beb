// Package suites holds the scenarios as Ginkgo specs, one file for each race.
//
// A race lists its subjects. Each of its schedules has a row of expected verdicts
// and one story, which runs unchanged against every subject in the row.
// race_test.go turns those into specs, and suite_test.go runs them.
package suites
