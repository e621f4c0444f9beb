.PHONY: up down bin/compose

up: bin/compose ## Start the servers and operators with Compose, for experiments by hand
	@exec bin/compose up

down: bin/compose ## Remove what make up started, and its data
	@exec bin/compose down

bin/compose:
	@go build -o $@ ./internal/cmd/compose
