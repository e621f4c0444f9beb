# BUG=crash builds the operator with that bug; see internal/controller/bugs.go.
.PHONY: build
build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.builtInBug=$(BUG)' -o bin/manager ./cmd
	CGO_ENABLED=0 go build -trimpath -o bin/fakecloud ./fakecloud
