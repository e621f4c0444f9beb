package reports_test

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
)

// tab is a page in real headless Chromium.
type tab struct {
	*WithT
	ctx context.Context //nolint:containedctx // chromedp keeps a tab in a context.
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"google-chrome", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return labtest.NeedCommand(t, "chromium")
}

// startChromium starts a browser that can resolve no name, so it is offline.
func startChromium(t *testing.T) (open func(t *testing.T, path ...string) tab) {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true), chromedp.WindowSize(1300, 900))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, free := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(free)
	ctx, _ = chromedp.NewContext(ctx)
	NewWithT(t).Expect(chromedp.Do(ctx)).To(Succeed())
	// A browser that is asked to close removes its own temporary files.
	t.Cleanup(func() { NewWithT(t).Expect(chromedp.Cancel(ctx)).To(Succeed()) })
	return func(t *testing.T, path ...string) tab {
		t.Helper()
		page := tab{NewWithT(t), ctx}
		page.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: filepath.Join(path...)}).String()))
		page.loaded()
		return page
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.ExpectWithOffset(1, chromedp.Do(p.ctx, steps...)).To(Succeed())
}

func evaluate[T any](p tab, expression string) T {
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	p.ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}

// await waits for a condition. chromedp.Poll would name the script context that
// it last heard of, which just after a navigation can be the previous page's.
func (p tab) await(condition string) {
	p.EventuallyWithOffset(1, func() bool { return evaluate[bool](p, "Boolean("+condition+")") }, time.Minute).Should(BeTrue(), condition)
}

// loaded waits until a scenario's script has read its history.
func (p tab) loaded() {
	p.await(`!document.getElementById("timeline") || document.body.dataset.state`)
	p.Expect(evaluate[string](p, `document.body.dataset.state ?? ""`)).NotTo(Equal("failed"), "%v", p.texts("#status"))
}

// texts returns the text of each element that the selector picks.
func (p tab) texts(selector string) []string {
	return evaluate[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent.trim())`, selector))
}

// follow focuses a link, and presses Enter.
func (p tab) follow(selector string) {
	p.Expect(chromedp.RunResponse(p.ctx, chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent("\r"))).Error().NotTo(HaveOccurred())
	p.loaded()
}

// inspect opens an event in the timeline, and returns the selector of its details.
func (p tab) inspect(seq int) string {
	evaluate[string](p, fmt.Sprintf(`location.hash = "#e%d"`, seq))
	details := fmt.Sprintf("#e%d > div", seq)
	p.await(fmt.Sprintf("document.querySelector(%q)", details))
	return details
}
