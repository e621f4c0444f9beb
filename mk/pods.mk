# Real pods: the node program, and what takes too long for make test.

NODE_SOURCE := internal/runtime/binaries
NODE_MODULE := bin/lab-node-module

.PHONY: $(NODE_MODULE) tidy-node

# The module as racelab's cache lays it out. make lint finds it here.
$(NODE_MODULE):
	@rm -rf $@ && mkdir -p $@
	@cp -R $(NODE_SOURCE)/_node $@/node && cp -R $(NODE_SOURCE)/nodeapi $@/nodeapi
	@cp $(NODE_SOURCE)/pins/lab-node.mod $@/go.mod && cp $(NODE_SOURCE)/pins/lab-node.sum $@/go.sum

lint: $(NODE_MODULE)

tidy-node: $(NODE_MODULE)
	go -C $(NODE_MODULE) mod tidy
	cp $(NODE_MODULE)/go.mod $(NODE_SOURCE)/pins/lab-node.mod && cp $(NODE_MODULE)/go.sum $(NODE_SOURCE)/pins/lab-node.sum

.PHONY: prepare-pods explore-pods

prepare-pods: build
	@bin/racelab prepare --runtime process -f examples/etcd/racelab.yaml

explore-pods: ## Explore the etcd example and the stock CloudNativePG, with real pods
	RACELAB_RUNTIME=process RACELAB_STOCK_OUT="$$(mkdir -p "$$RACELAB_OUT" && cd "$$RACELAB_OUT" && pwd)" \
		go test -vet=off -count 1 -tags long -timeout 3h -v -run TestCloudNativePG ./explore
	$(EXAMPLES_TEST) -tags long -timeout 12h -v -run '^TestLong' ./etcd/test
