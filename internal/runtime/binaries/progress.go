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

// lastLine is held by the one bar that a terminal has room for.
var lastLine = make(chan struct{}, 1)

// display is what is shown of work under way.
type display struct {
	// status describes the work, and gives the share of it that is done.
	status func() (text string, share float64)
	// measured is false if the share is unknown, as it is in a build.
	measured bool
}

func (c *Cache) say(line string) {
	c.saying.Lock()
	defer c.saying.Unlock()
	fmt.Fprintln(c.Progress, line)
}

// report shows what is going on after a delay, until the returned function is called.
func (c *Cache) report(activity string, delay time.Duration) (stop func()) {
	return c.show(display{status: func() (string, float64) { return activity, 0 }}, delay)
}

// show is report for work whose status changes.
func (c *Cache) show(work display, delay time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	began := time.Now()
	timed := display{measured: work.measured, status: func() (string, float64) {
		text, share := work.status()
		return fmt.Sprintf("%s (%s)", text, time.Since(began).Round(time.Second)), share
	}}
	var showing sync.WaitGroup
	showing.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if file, ok := c.Progress.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
			timed.draw(ctx, file)
			return
		}
		// A log needs whole lines, which the bar does not write.
		wait.UntilWithContext(ctx, func(context.Context) { c.say(timed.text()) }, 20*time.Second)
		if work.measured {
			c.say(timed.text())
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}

func (d display) text() string {
	text, _ := d.status()
	return text
}

// draw keeps a bar or a spinner up to date until ctx ends, and leaves its last text.
func (d display) draw(ctx context.Context, terminal *os.File) {
	select {
	case <-ctx.Done():
		return
	case lastLine <- struct{}{}:
		defer func() { <-lastLine }()
	}
	const steps, barWidth = 1000, 20
	end, margin := -1, 8
	if d.measured {
		// A full bar is drawn no more, and a download may yet join the others.
		end, margin = steps+1, barWidth+12
	}
	bar := progressbar.NewOptions(end, progressbar.OptionSetWriter(terminal), progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetWidth(barWidth), progressbar.OptionUseANSICodes(true))
	// Progress that cannot be shown is no failure of the work.
	wait.UntilWithContext(ctx, func(context.Context) {
		text, share := d.status()
		// A line that wraps cannot be drawn over.
		if width, _, err := term.GetSize(int(terminal.Fd())); err == nil && width > margin {
			text = fmt.Sprintf("%.*s", width-margin, text)
		}
		if d.measured {
			_ = bar.Set(int(share * steps))
		}
		bar.Describe(text)
	}, 200*time.Millisecond)
	_ = bar.Clear()
	fmt.Fprintln(terminal, d.text())
}
