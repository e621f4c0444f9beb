package manifests

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/terminal"
)

// Remote is something that a manifest takes from the network.
type Remote struct {
	// Address is as File has it.
	Address, File string
}

// credentials matches a URL's user and password, and the parameters that may be a token.
var credentials = regexp.MustCompile(`(://)[^/]*@|([?&][^=&]*(?i:token|key|sig|secret|password|credential)[^=&]*=)[^&]*`)

// String is one line, and has no credentials.
func (r Remote) String() string {
	text := credentials.ReplaceAllString(r.Address, "$1$2") + " (in " + r.File + ")"
	return terminal.Printable(strings.Join(strings.Fields(text), " "))
}

// Remotes are listed once each.
type Remotes []Remote

func (r *Remotes) add(more ...Remote) {
	for _, remote := range more {
		if !slices.Contains(*r, remote) {
			*r = append(*r, remote)
		}
	}
}

func (r Remotes) String() string {
	texts := make([]string, len(r))
	for i, remote := range r {
		texts[i] = remote.String()
	}
	return strings.Join(texts, ", ")
}

// Announce says in one line that they are about to be fetched, if there are any. progress may be nil.
func (r Remotes) Announce(progress io.Writer) {
	if len(r) > 0 && progress != nil {
		fmt.Fprintf(progress, "fetching %s\n", r)
	}
}

// ErrOffline is in the error of a thing that only the network has.
var ErrOffline = errors.New("`racelab init --fetch` may reach the network")

// Lacking returns the error of a reader that must not fetch them, or nil if there are none.
func (r Remotes) Lacking() error {
	if len(r) == 0 {
		return nil
	}
	return fmt.Errorf("it needs %s; only %w", r, ErrOffline)
}
