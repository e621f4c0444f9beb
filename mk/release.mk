# The guards of what the last release promised. CONTRIBUTING.md explains them. make test runs them too.
RELEASED_TESTS := ./internal/release ./cmd/racelab

.PHONY: compat compat-record

compat: ## Run only the tests of the documented Go names, commands, make targets and stored files
	go test -vet=off -run '^TestReleased' $(RELEASED_TESTS)

compat-record:
	RACELAB_RECORD_RELEASE=1 go test -vet=off -count 1 -run '^TestReleased.*Remain$$' $(RELEASED_TESTS)
