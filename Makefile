RUNTIME  ?= auto
OUT      ?= reports/out
REPEAT   ?= 1
DURATION ?= 60s

ifeq ($(filter auto docker process,$(value RUNTIME)),)
$(error unknown RUNTIME "$(value RUNTIME)": use auto, docker or process)
endif

# The values reach the suite as text, without passing through make's or a shell's syntax.
export RACELAB_RUNTIME  := $(value RUNTIME)
export RACELAB_OUT      := $(value OUT)
export RACELAB_FOCUS    := $(value FOCUS)
export RACELAB_SEED     := $(value SEED)
export RACELAB_REPEAT   := $(value REPEAT)
export RACELAB_DURATION := $(value DURATION)
export RACELAB_LANES    := $(value LANES)
unexport RUNTIME OUT FOCUS SEED REPEAT DURATION LANES

# The racelab cache builds programs with these settings. Whatever else compiles a
# nested module uses them too, or Kubernetes' libraries would be compiled twice.
STATIC := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"
# Tests run with -vet=off: make lint has vet's checks, which analyse every dependency.
UNITS  := $$(go list ./... | grep -v '/suites$$')

.DEFAULT_GOAL := help
.PHONY: help chaos chaos-all soak unit test test-units test-race test-scenarios build clean bin/chaos

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | expand -t 18
	@echo
	@echo 'Variables: FOCUS (a regexp on race/schedule/subject), RUNTIME (auto, docker, process),'
	@echo 'SEED, REPEAT, OUT (reports/out), DURATION (60s, for soak), LANES (scenarios at once)'

# The scenarios run in a test program, and racelab's own tests download nothing unless told to.
chaos chaos-all soak: export RACELAB_SERVERS := $(or $(RACELAB_SERVERS),auto)

chaos: bin/chaos ## Run the default scenarios
	@exec bin/chaos default

chaos-all: bin/chaos ## Run those and the extended ones, which need further builds
	@exec bin/chaos all

soak: bin/chaos ## Run random chaos against the sound subjects
	@exec bin/chaos soak

# -short skips each test that asks internal/labtest for a server. Any other that tries to
# start one fails, since this cache cannot exist. An example cannot skip itself.
unit: ## Run the tests that need no server
	RACELAB_CACHE=/proc/a-test-that-starts-a-server-must-call-labtest.NeedServers \
		go test -vet=off -short -skip '^Example$$' $(UNITS)

test: test-units test-scenarios ## Run every test, the default scenarios included

# -short=false overrides a -short in GOFLAGS.
test-units:
	go test -vet=off -short=false -timeout 30m $(UNITS)
	$(STATIC) go -C fixtures/operators test -vet=off ./...

test-race: bin/chaos ## Run the unit tests and the default scenarios under the race detector
	go test -race -vet=off -short=false -timeout 60m $(UNITS)
	GOFLAGS=-race bin/chaos default

test-scenarios: bin/chaos
	@exec bin/chaos test

build: ## Write bin/racelab
	go build -o bin/racelab ./cmd/racelab

clean: ## Remove build output, the default reports and what dead runs left
	go run ./cmd/racelab clean --out reports/out
	rm -rf bin dist

bin/chaos:
	@test -x $@ || echo 'compiling the harness (a few minutes the first time)'
	@go build -o $@ ./internal/cmd/chaos

include $(wildcard mk/*.mk)
