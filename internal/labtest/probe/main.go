// Command probe is a small server on which tests try runtimes and faults. It
// takes its arguments as steps, in order:
//
//	say=TEXT      print TEXT to stdout, and "also TEXT" to stderr
//	count         add one to the number in ./starts, and print it
//	env           print the environment
//	cat=PATH      print a file
//	mkdir=PATH    make a folder and its parents
//	call=ADDRESS  send "hello" there
//	echo=ADDRESS  send back what each connection sends, until SIGTERM
//	exit=STATUS   exit
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
)

// edition is set by the linker, to tell two binaries apart.
var edition = "first"

func main() {
	for _, step := range os.Args[1:] {
		verb, argument, _ := strings.Cut(step, "=")
		if err := do(verb, argument); err != nil {
			log.Fatal(err)
		}
	}
}

func do(verb, argument string) error {
	switch verb {
	case "say":
		fmt.Println(argument)
		fmt.Fprintln(os.Stderr, "also", argument)
	case "count":
		marks, _ := os.ReadFile("starts") // There is none at the first start.
		fmt.Printf("start %d, by the %s edition\n", len(marks)+1, edition)
		return os.WriteFile("starts", append(marks, '|'), 0o600)
	case "env":
		fmt.Println(strings.Join(os.Environ(), "\n"))
	case "cat":
		content, err := os.ReadFile(argument)
		fmt.Printf("%s", content)
		return err
	case "mkdir":
		return os.MkdirAll(argument, 0o700)
	case "call":
		conn, err := net.Dial("tcp", argument)
		if err != nil {
			return err
		}
		fmt.Fprint(conn, "hello")
		return conn.Close()
	case "echo":
		return echo(argument)
	case "exit":
		status, _ := strconv.Atoi(argument)
		os.Exit(status)
	default:
		return fmt.Errorf("unknown step %q", verb)
	}
	return nil
}

func echo(address string) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	<-stop
	fmt.Println("stopped in good order")
	return nil
}
