# The manual. make test fails if a generated page is stale, or a link is broken.

.PHONY: docs

docs: ## Generate the reference pages in docs/, and check the manual's links
	RACELAB_WRITE_DOCS=1 go test -vet=off -count 1 -run '^TestTheReferenceIsCurrent$$' ./cmd/racelab
	go test -vet=off -count 1 ./internal/reference
