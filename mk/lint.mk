# Each linter is pinned in a module of its own under tools/, so that neither
# moves the other's dependencies, or racelab's.
LINTERS   := bin/golangci-lint bin/actionlint
MODULES    = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './tools/*' -not -path '*/testdata/*' -not -path './reports/out/*'))
WORKFLOWS  = $(shell grep -rlE --include='*.yml' --include='*.yaml' --exclude-dir=out '^ +runs-on:' .)
FUZZ_RUNS ?= 20000x

.PHONY: lint cross fuzz

# golangci-lint includes go vet.
lint: $(LINTERS) ## Lint every module and workflow
	@status=0; for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && case $$module in .) ;; *) export $(STATIC) ;; esac && \
			"$(CURDIR)/bin/golangci-lint" run --config "$(CURDIR)/.golangci.yml" ./...) || status=1; \
	done; exit $$status
	$(if $(WORKFLOWS),bin/actionlint $(WORKFLOWS))

$(LINTERS): bin/%: tools/%/go.mod tools/%/go.sum
	go -C tools/$* build -o "$(CURDIR)/$@" tool

cross: ## Compile the harness for macOS and Linux on arm64
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -trimpath ./...
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -trimpath ./...

fuzz: ## Run each fuzz target for FUZZ_RUNS (20000x, or a time such as 1m)
	@grep -roE --include='*_test.go' '^func Fuzz[A-Za-z0-9]+' . | sed 's/:func / /' | while read -r file target; do \
		echo "fuzz $$target in $$(dirname $$file)"; \
		go -C $$(dirname $$file) test -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_RUNS) -fuzzminimizetime 200x || exit 1; \
	done
