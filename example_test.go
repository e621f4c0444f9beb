package racelab_test

import (
	"context"
	"fmt"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/toxics"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A client takes an error to mean that its write failed, and makes it again under
// another key. But the first one had committed.
func Example() {
	ctx := context.Background()
	lab := must(racelab.Start(ctx, racelab.Options{Runtime: "process"}))
	defer lab.Close(ctx)
	etcd := must(lab.Etcd(ctx, fixtures.EtcdOptions{}))
	client := must(etcd.Members()[0].Client(ctx, "shop"))

	lab.Gate.LoseReply(toxics.Match{Client: "shop", KeyPrefix: "/orders/"})
	if _, err := client.Put(ctx, "/orders/1", "tea"); err != nil {
		must(client.Put(ctx, "/orders/2", "tea"))
	}

	judgement := must(lab.Check(ctx, invariants.Always{Title: "one order", CEL: "size(keys) <= 1"}))
	fmt.Println(judgement.Verdict, "-", judgement.Violations[0].Summary)
	// Output: violated - "one order" stopped being true.
}
