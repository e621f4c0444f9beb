export RACELAB_FIGURES := $(value FIGURES)
unexport FIGURES

.PHONY: bench

# The flags let it share the build cache with the examples.
bench: build ## Measure speed into bench.json in OUT; FIGURES=gate_latency,... picks some
	CGO_ENABLED=0 go -C bench build -trimpath -o ../bin/bench .
	@exec bin/bench
