# The steps of the workflows in .github/.

export RACELAB_RUNS := $(or $(value RUNS),reports/runs)
unexport RUNS

.PHONY: cache-key cache-key-all prepare prepare-all merge

prepare: build ## Download or build the servers that the default scenarios need
	@bin/racelab prepare --runtime "$$RACELAB_RUNTIME"

prepare-all: build
	@bin/racelab prepare --runtime "$$RACELAB_RUNTIME" --extended

cache-key: build
	@bin/racelab prepare --runtime "$$RACELAB_RUNTIME" --key

cache-key-all: build
	@bin/racelab prepare --runtime "$$RACELAB_RUNTIME" --key --extended

# download-artifact unpacks a single artifact without its folder.
merge: build ## Merge the output folders in RUNS (reports/runs) into OUT
	@if [ -f "$$RACELAB_RUNS/results.json" ]; then set -- "$$RACELAB_RUNS"; else set -- "$$RACELAB_RUNS"/*/; fi; \
		bin/racelab report --as-expected --out "$$RACELAB_OUT" -- "$$@"
