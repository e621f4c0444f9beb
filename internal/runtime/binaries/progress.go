package binaries

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"
)

// lastLine is held by the one spinner that a terminal has room for.
var lastLine = make(chan struct{}, 1)

// report shows what is going on after a delay, until the returned function is called.
func (c *Cache) report(activity string, delay time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	began := time.Now()
	status := func() string { return fmt.Sprintf("%s (%s)", activity, time.Since(began).Round(time.Second)) }
	var showing sync.WaitGroup
	showing.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if file, ok := c.Progress.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
			spin(ctx, file, status)
			return
		}
		// A log needs whole lines, which the bar does not write.
		wait.UntilWithContext(ctx, func(context.Context) { fmt.Fprintln(c.Progress, status()) }, 20*time.Second)
	})
	return func() {
		cancel()
		showing.Wait()
	}
}

// spin keeps one line up to date until ctx ends, and leaves its last state. The go
// command does not tell how far a build is, so there is no share to show.
func spin(ctx context.Context, terminal *os.File, status func() string) {
	select {
	case <-ctx.Done():
		return
	case lastLine <- struct{}{}:
		defer func() { <-lastLine }()
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(terminal), progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionUseANSICodes(true))
	wait.UntilWithContext(ctx, func(context.Context) {
		text := status()
		// A line that wraps cannot be drawn over.
		if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > 8 {
			text = fmt.Sprintf("%.*s", width-8, text)
		}
		bar.Describe(text)
	}, 200*time.Millisecond)
	_ = bar.Clear() // Progress that cannot be shown is no failure of the build.
	fmt.Fprintln(terminal, status())
}
