// Command client is what the key data of racelab.yaml runs:
//
//	client URL put VALUE
//	client URL list
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/racelab/racelab/examples/etcd/internal/etcd"
)

// exitRefused tells racelab that the value has certainly not been stored.
const exitRefused = 69

func main() {
	err := run(context.Background(), os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		os.Exit(exitRefused)
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 3 && args[1] == "put":
		return etcd.Client(args[0]).Put(ctx, args[2])
	case len(args) == 2 && args[1] == "list":
		keys, err := etcd.Client(args[0]).Keys(ctx)
		for _, key := range keys {
			fmt.Println(key)
		}
		return err
	}
	return errors.New("usage: client URL put VALUE, or client URL list")
}
