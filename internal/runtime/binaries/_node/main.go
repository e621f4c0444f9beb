// Command lab-node runs the containers of one plan's pods, and unpacks their images. It
// knows nothing of Kubernetes' objects: package nodeapi is all that it is told.
//
// It is a module of its own, which racelab embeds and builds, so that its libraries stay
// out of racelab's go.mod. A folder with a go.mod cannot be embedded, so that file is
// pins/lab-node.mod, and the underscore keeps the go command from taking this folder
// for a part of racelab. `make bin/lab-node-module` puts the two together.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

func main() {
	// Other goroutines take their threads into the pods' networks, and /proc/self is this one.
	runtime.LockOSThread()
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == nodeapi.Serve:
		err = serve(args[1])
	case len(args) == 1 && args[0] == nodeapi.Unpack:
		err = unpack(os.Stdin, os.Stdout)
	case len(args) > 3 && args[0] == asUser:
		err = runAs(args[1], args[2], args[3:])
	default:
		err = errors.New("only racelab runs this program")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitCannotRun)
	}
}

// exitCannotRun is what a kubelet reports of a container that could not start.
const exitCannotRun = 128
