package labtest

import (
	"context"
	"sync"
	"testing"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
)

var nodePrograms = sync.OnceValues(func() (node.Programs, error) {
	cache, err := binaries.OpenCache(nil)
	if err != nil {
		return node.Programs{}, err
	}
	return node.GetPrograms(context.Background(), cache)
})

// NeedRealPods returns the programs of a node, which it builds outside any deadline.
func NeedRealPods(t testing.TB) node.Programs {
	t.Helper()
	NeedServers(t)
	Need(t, "user namespaces", node.Available())
	return Must(nodePrograms())(t)
}

var tenant = sync.OnceValues(func() (string, error) {
	cache, err := binaries.OpenCache(nil)
	if err != nil {
		return "", err
	}
	return cache.BuildLocal(context.Background(), "tenant", ModuleDir(), "./internal/labtest/tenant", binaries.Native())
})

// Tenant returns the path of the program in the folder tenant, as a static binary.
func Tenant(t testing.TB) string {
	t.Helper()
	NeedServers(t)
	return Must(tenant())(t)
}
