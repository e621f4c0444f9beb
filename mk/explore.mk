# `racelab explore`, the examples module, and release archives.

DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64 darwin/amd64
DIST_VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unversioned)
EXAMPLES_TEST   = $(STATIC) go -C examples test -vet=off -count 1

.PHONY: test-examples test-helm explore-long explore-races explore-stock bench-explore dist

test: test-examples

test-examples: ## Test the examples, which use racelab as its users do
	RACELAB_RUNTIME=process $(EXAMPLES_TEST) -timeout 40m ./...

test-helm: ## Test init and explore on a chart, with the helm on PATH or else a pinned one
	go test -vet=off -count 1 -tags long -timeout 30m -run TestChart ./explore

explore-long: ## Explore the correct example 10 times, in every form, and test installing
	$(EXAMPLES_TEST) -tags long -timeout 3h -parallel 1 -v -run '^TestLong' ./operator/test

explore-races: ## Find four of the documented races from their configs alone
	go test -vet=off -count 1 -tags long -timeout 1h -v -run TestRaces ./explore

explore-stock: ## Explore the stock KubeRay, Argo, Kueue and cert-manager, for 5 minutes each
	RACELAB_STOCK_OUT="$$(mkdir -p "$$RACELAB_OUT" && cd "$$RACELAB_OUT" && pwd)" go test -count 1 -tags long -timeout 2h -v -run TestStock ./explore

BENCHMARK ?= ExplorePlan

bench-explore: ## Run one benchmark of explore: BENCHMARK=ExplorePlan, ExploreExclusive, ExploreGrowth, ExploreFlatness, FirstPlan, FirstFinding or RealPodsPlan
	RACELAB_RUNTIME=process $(EXAMPLES_TEST) -timeout 2h -run '^$$' -bench '^Benchmark$(BENCHMARK)$$' -benchtime 1x ./operator/test ./etcd/test

dist: ## Write release archives and their checksums to dist/
	@rm -rf dist && for platform in $(DIST_PLATFORMS); do \
		name="racelab-$(DIST_VERSION)-$${platform%/*}-$${platform#*/}"; \
		echo "dist/$$name.tar.gz"; \
		mkdir -p "dist/$$name" && cp LICENSE $(wildcard README.md) "dist/$$name" && \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -ldflags '-s -w' -o "dist/$$name/racelab" ./cmd/racelab && \
		tar -C dist -czf "dist/$$name.tar.gz" "$$name" && rm -r "dist/$$name" || exit 1; \
	done
	@cd dist && { sha256sum *.tar.gz 2>/dev/null || shasum -a 256 *.tar.gz; } > SHA256SUMS

.PHONY: explore-services

explore-services: ## Explore the stock Patroni, goose and River; Patroni comes from Debian's patroni and python3-etcd
	RACELAB_RUNTIME=process RACELAB_STOCK_OUT="$$(mkdir -p "$$RACELAB_OUT" && cd "$$RACELAB_OUT" && pwd)" \
		go test -vet=off -count 1 -tags long -timeout 2h -v -run TestServices ./explore
