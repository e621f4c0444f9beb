// Command compose is behind make up and make down. It runs at the top of the checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/racelab/racelab/internal/compose"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "compose:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if len(args) != 1 || args[0] != "up" && args[0] != "down" {
		return errors.New("usage: compose up|down")
	}
	stack, err := compose.Open(ctx, compose.Options{Checkout: ".", Dir: ".compose", Project: "racelab", Progress: os.Stderr})
	if err != nil {
		return err
	}
	if args[0] == "down" {
		return stack.Down(ctx)
	}
	endpoints, err := stack.Up(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("All is healthy. To set these in a shell, run: . .compose/endpoints\n\n%s\ndocs/compose.md has a walk-through, and make down removes it all.\n", endpoints)
	return nil
}
