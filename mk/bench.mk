export RACELAB_FIGURES := $(value FIGURES)
unexport FIGURES

.PHONY: bench

bench: build ## Measure speed into bench.json in OUT; FIGURES=gate_latency,... picks some
	$(STATIC) go -C bench build -o ../bin/bench .
	@exec bin/bench
