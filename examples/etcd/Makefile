# The members' image is the stock etcd that racelab has in its cache.
.PHONY: build
build:
	CGO_ENABLED=0 go build -trimpath -o bin/manager ./cmd
	CGO_ENABLED=0 go build -trimpath -o bin/client ./client
	go tool racelab prepare --runtime process -f racelab.yaml
	cp "$${RACELAB_CACHE:-$${XDG_CACHE_HOME:-$$HOME/.cache}/racelab}"/etcd-3.6.18-*/etcd bin/etcd
