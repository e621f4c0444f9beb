//go:build !linux

package netns

import (
	"errors"
	"net/netip"
	"os"

	"github.com/racelab/racelab/internal/runtime/warden"
)

var errNotLinux = errors.New("only Linux has them")

type keeper struct {
	wardens  warden.Pool
	isJoined bool
}

func startKeeper() (*keeper, error)                            { return nil, errNotLinux }
func (*keeper) ask(request, *os.File) (reply, *os.File, error) { return reply{}, nil, errNotLinux }
func (*keeper) stop() error                                    { return errNotLinux }
func (*keeper) strays() int                                    { return 0 }
func loopbackListeners() ([]netip.AddrPort, error)             { return nil, errNotLinux }
func (*keeper) addLink(Link) error                             { return errNotLinux }
