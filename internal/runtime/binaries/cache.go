package binaries

import (
	"context"
	"fmt"
	"hash/crc64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Cache is a folder of programs that concurrent runs can share.
//
// An entry is a folder that is filled under a lock, and gets its program's
// checksum last. One with no checksum, or the wrong one, is filled again.
type Cache struct {
	Dir string
	// Progress receives a line now and then during a download or a build, or a bar if it is a terminal.
	Progress io.Writer

	origin origin
	// saying lets one of the downloads write to Progress at a time.
	saying sync.Mutex
}

// OpenCache returns the cache in RACELAB_CACHE, or else in the user's cache
// directory, to be filled as RACELAB_SERVERS and RACELAB_MIRROR say. progress
// may be nil.
func OpenCache(progress io.Writer) (*Cache, error) {
	origin, err := readOrigin()
	if err != nil {
		return nil, err
	}
	dir := os.Getenv("RACELAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; set RACELAB_CACHE to a folder for the servers' binaries", err)
		}
		dir = filepath.Join(base, "racelab")
	}
	if progress == nil {
		progress = io.Discard
	}
	dir, err = filepath.Abs(dir)
	return &Cache{Dir: dir, Progress: progress, origin: origin}, err
}

// Path returns where the pin's binary is kept, and whether it is there and intact.
func (c *Cache) Path(pin Pin, platform Platform) (string, bool) {
	path := c.path(pin, platform)
	return path, intact(path)
}

func (c *Cache) path(pin Pin, platform Platform) string {
	return filepath.Join(c.Dir, pin.entry(platform), pin.Name)
}

// Lock takes the named entry's lock, waiting for any other run that has it.
func (c *Cache) Lock(ctx context.Context, entry string) (unlock func(), err error) {
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return nil, fmt.Errorf("create the cache (RACELAB_CACHE moves it): %w", err)
	}
	lock := flock.New(filepath.Join(c.Dir, entry+".lock"))
	defer c.report("waiting for another run to finish "+entry, 2*time.Second)()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}

// Checksum identifies a file's content. It guards against damage, not against
// tampering.
func Checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := crc64.New(crc64.MakeTable(crc64.ECMA))
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("%016x", hash.Sum64()), nil
}

func writeChecksum(path string) error {
	sum, err := Checksum(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path+".sum", []byte(sum+"\n"), 0o644)
}

func intact(path string) bool {
	want, err := os.ReadFile(path + ".sum")
	if err != nil {
		return false
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&0o100 == 0 {
		return false
	}
	sum, err := Checksum(path)
	return err == nil && sum == strings.TrimSpace(string(want))
}
