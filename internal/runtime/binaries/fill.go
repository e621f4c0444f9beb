package binaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// Build returns the path of the pin's binary. If the cache lacks it, it is
// downloaded or built first.
func (c *Cache) Build(ctx context.Context, pin Pin, platform Platform) (string, error) {
	path, ok := c.Path(pin, platform)
	if ok {
		return path, nil
	}
	if err := c.obtain(ctx, []Pin{pin}, platform); err != nil {
		return "", err
	}
	return path, nil
}

// Fill gets the binaries that the cache lacks, sooner than a [Cache.Build] of
// each would. It does not read those that are there: Build finds any damage.
func (c *Cache) Fill(ctx context.Context, pins []Pin, platform Platform) error {
	var absent []Pin
	for _, pin := range pins {
		if _, err := os.Stat(c.path(pin, platform) + ".sum"); err != nil && !slices.Contains(absent, pin) {
			absent = append(absent, pin)
		}
	}
	return c.obtain(ctx, absent, platform)
}

// MayDownload reports whether RACELAB_SERVERS lets a server come from its publisher.
func (c *Cache) MayDownload() bool { return c.origin.download }

// Downloads reports whether the pin's binary would be downloaded rather than built.
func (c *Cache) Downloads(pin Pin, platform Platform) bool {
	_, official := pin.asset(platform)
	return official && c.origin.download
}

// obtain downloads what it can, and builds the rest. The builds take turns,
// since each uses every core, and finds much in the go command's cache that
// the one before it compiled.
func (c *Cache) obtain(ctx context.Context, pins []Pin, platform Platform) error {
	failures := c.downloadAll(ctx, pins, platform)
	var toBuild []Pin
	var fallbacks []string
	var cause error
	var refusals []error
	for i, pin := range pins {
		switch err := failures[i]; {
		case !c.origin.download || !pin.published():
			toBuild = append(toBuild, pin)
		case err == nil:
		case ctx.Err() != nil:
			return fmt.Errorf("download %s: %w", pin, context.Cause(ctx))
		case c.origin.insist || errors.Is(err, errMismatch):
			refusals = append(refusals, fmt.Errorf("download %s: %w", pin, err))
		default:
			toBuild, fallbacks = append(toBuild, pin), append(fallbacks, pin.String())
			cause = cmp.Or(cause, err)
		}
	}
	if refusals != nil {
		return fmt.Errorf("%w\nRACELAB_SERVERS=source builds from source instead", errors.Join(refusals...))
	}
	if cause != nil {
		c.say(fmt.Sprintf("cannot download %s (%v); building from source", strings.Join(fallbacks, ", "), cause))
	}
	for _, pin := range toBuild {
		if err := c.buildPin(ctx, pin, platform); err != nil {
			return err
		}
	}
	return nil
}

// downloadAll downloads side by side, as far as the origin allows, and returns each pin's failure.
func (c *Cache) downloadAll(ctx context.Context, pins []Pin, platform Platform) []error {
	failures, progress := make([]error, len(pins)), &meter{cache: c}
	defer progress.close()
	var running sync.WaitGroup
	for i, pin := range pins {
		if c.origin.download && pin.published() {
			running.Go(func() { failures[i] = c.download(ctx, pin, platform, progress) })
		}
	}
	running.Wait()
	return failures
}
