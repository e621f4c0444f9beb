package main

// bug is a flaw that the service can be run with.
type bug string

const (
	// replicaRead asks the replica whether the balance covers a withdrawal.
	replicaRead bug = "replica-read"
	// defaultBalance answers a failed read with a balance of 0.
	defaultBalance bug = "default-balance"
	// earlyAnswer acknowledges an entry, and stores it afterwards.
	earlyAnswer bug = "early-answer"
	// halfMigration commits each statement by itself, and takes the table for proof of them all.
	halfMigration bug = "half-migration"
	// twoMigrators takes no lock, so that two can both add the opening entry.
	twoMigrators bug = "two-migrators"
)
