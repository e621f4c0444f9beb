# The guards of what the last release promised. docs/ci.md explains them.
RELEASED_API   := internal/release/testdata/api.zip
RELEASED_TESTS := ./internal/release ./cmd/racelab

.PHONY: compat compat-record

compat: bin/apidiff ## Fail if a change breaks the last release's API, commands, make targets or files
	go -C tools/apidiff test -vet=off .
	bin/apidiff $(RELEASED_API)
	go test -vet=off -run '^TestReleased' $(RELEASED_TESTS)

compat-record: bin/apidiff
	bin/apidiff -w $(RELEASED_API)
	RACELAB_RECORD_RELEASE=1 go test -vet=off -count 1 -run '^TestReleased.*Remain$$' $(RELEASED_TESTS)

bin/apidiff: $(wildcard tools/apidiff/*)
	go -C tools/apidiff build -o "$(CURDIR)/$@" .
