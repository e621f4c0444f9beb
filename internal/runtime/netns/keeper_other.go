//go:build !linux

package netns

import (
	"errors"
	"net/netip"
	"os"
)

var errNotLinux = errors.New("only Linux has them")

type keeper struct{}

func startKeeper() (*keeper, error)                            { return nil, errNotLinux }
func (*keeper) ask(request, *os.File) (reply, *os.File, error) { return reply{}, nil, errNotLinux }
func (*keeper) stop() error                                    { return errNotLinux }
func loopbackListeners() ([]netip.AddrPort, error)             { return nil, errNotLinux }
