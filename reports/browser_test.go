package reports_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/invariants"
	"github.com/racelab/racelab/reports"
)

func TestInChromium(t *testing.T) {
	open := startChromium(t)
	dir := t.TempDir()
	race := writeStaleList(t, dir, "map-cas")
	stock := scenario("allocator/stale-list/server", held, held)
	stock.Subject = "stock server"
	write(t, dir, race.Scenario, stock, scenario("scale/coalesced/sound", held, errored))
	racePage := filepath.Join(dir, race.ID, "history.html")

	t.Run("the index puts surprises first, and a cell leads to its scenario and back", func(t *testing.T) {
		p := open(t, dir, "index.html")
		p.Expect(p.texts("h2")[:4]).To(Equal([]string{"What needs a look", "allocator", "allocator", "scale"}))
		p.Expect(p.texts(".race > p")).To(Equal([]string{"Subjects: reference operator map-cas", "Subjects: stock server"}))
		p.Expect(p.texts("#surprises a")).To(ConsistOf("scale/coalesced/sound"))
		p.Expect(p.texts(".matrix td")).To(Equal([]string{"caught", "held", "SURPRISE"}))
		p.follow(".matrix a.violated")
		p.Expect(p.texts("h1")).To(ConsistOf("a and b share address 7 map-cas"))
		p.follow(".crumbs a")
		p.Expect(p.texts("h1")).To(ConsistOf("racelab report"))
	})

	t.Run("the diagram holds the evidence and the fault, and no background load", func(t *testing.T) {
		p := open(t, racePage)
		p.Expect(p.texts(".lane strong")).To(Equal([]string{"setup", "creator map-cas", "repair", "m0", "m2"}))
		p.Expect(p.texts(".claim, .banner")).To(Equal([]string{
			"a takes 7 map-cas", "the list lacks a", "repair frees 7", "b takes 7", "✗ unique-allocation breaks here",
		}))
		p.Expect(p.texts(".row.fault")).To(ConsistOf(ContainSubstring("Permitted: Packets may be lost.")))
		p.Expect(p.texts(".evidence:has(.band) .number")).To(Equal([]string{"1", "2", "3"}))
		p.Expect(p.texts(".evidence .versions td")).To(HaveExactElements("/services/astale", "absent", ContainSubstring("address: 7")))
		p.Expect(evaluate[[]string](p, `{
			const arrow = document.querySelectorAll(".evidence .arrow")[1].getBoundingClientRect();
			const near = (lane, x) => Math.abs(lane.left + lane.width / 2 - x) < 3;
			[arrow.left, arrow.right].map((x) =>
				[...document.querySelectorAll(".lane")].find((lane) => near(lane.getBoundingClientRect(), x))?.firstChild.textContent)
		}`)).To(Equal([]string{"repair", "m2"}))
		p.Expect(p.texts("#run")).To(ConsistOf(And(
			ContainSubstring("make chaos FOCUS=map-cas"), ContainSubstring("etcd map-cas (m0)"), ContainSubstring("a short election timeout"))))
	})

	t.Run("any read stands beside the store, and any change has its diff", func(t *testing.T) {
		p := open(t, racePage)
		p.Expect(p.texts(p.inspect(race.current) + " .finding")).To(ConsistOf(HavePrefix("Current")))
		p.Expect(p.texts("#events .versions")).To(ConsistOf(ContainSubstring("member: 18446744073709551615")))
		p.Expect(p.texts(p.inspect(race.stale) + " .finding")).To(ConsistOf(HavePrefix("Stale")))
		p.Expect(p.texts(p.inspect(race.overtaken) + " .finding")).To(ConsistOf(HavePrefix("Overtaken")))
		p.Expect(p.texts(p.inspect(race.freed) + " td")).To(Equal([]string{"taken", "− [1,7]", "+ [1]"}))
	})

	t.Run("the index opens on the findings, and a warning leads to its own diagram", func(t *testing.T) {
		dir := t.TempDir()
		NewWithT(t).Expect(reports.Write(dir, writeExploration(t, dir, 2000))).To(Succeed())
		p := open(t, dir, "index.html")
		p.Expect(p.texts("h2")[0]).To(Equal("Findings"))
		p.Expect(p.texts("#findings .badge")).To(Equal([]string{"error", "warning"}))
		p.Expect(evaluate[int](p, `document.body.scrollHeight`)).To(BeNumerically("<", 1500))
		p.follow("#findings .warned .links a")
		p.Expect(p.texts(":target")).To(ConsistOf(ContainSubstring("hot-loop")))
		p.Expect(p.texts("#warnings .claim, #warnings .banner")).To(Equal([]string{"it writes again", "▲ hot-loop breaks here"}))
		p.Expect(p.texts(".event > summary")).To(ContainElements(
			HaveSuffix("the user runs ./client put a"), HaveSuffix("the user waits until Cache demo is Ready: failed, timed out")))
	})

	t.Run("the timeline works by keyboard", func(t *testing.T) {
		p := open(t, racePage)
		p.do(chromedp.Focus(chromedp.CSS("#filter-text")), chromedp.KeyEvent("/ranges/\trepair\twrite"))
		p.Expect(p.texts(".event > summary")).To(ConsistOf(ContainSubstring("repair → m0: put /ranges/ips")))
		p.do(chromedp.Focus(chromedp.CSS(".event > summary")), chromedp.KeyEvent("\r"))
		p.await(`document.querySelector(".event[open] ins")`)
		p.do(chromedp.Focus(chromedp.CSS(".row.fault .when a")), chromedp.KeyEvent("\r"))
		p.await(`document.activeElement.textContent.includes("fired: cut m2 off")`)
	})

	t.Run("light and dark differ", func(t *testing.T) {
		p := open(t, racePage)
		var colours []string
		for _, scheme := range []string{"dark", "light"} {
			p.Expect(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})).Error().NotTo(HaveOccurred())
			colours = append(colours, evaluate[string](p, `getComputedStyle(document.body).backgroundColor`))
		}
		p.Expect(colours).To(Equal([]string{"rgb(20, 23, 28)", "rgb(255, 255, 255)"}))
	})

	t.Run("names and values stay text", func(t *testing.T) {
		const word = `</script><marquee id="x">'#?%41`
		dir := t.TempDir()
		race := writeStaleList(t, dir, word)
		write(t, dir, race.Scenario)
		p := open(t, dir, "index.html")
		p.Expect(p.texts("marquee")).To(BeEmpty())
		p.follow(".matrix a")
		p.Expect(p.texts("h1")).To(ConsistOf(HaveSuffix(word)))
		p.Expect(p.texts(p.inspect(race.stale))).To(ConsistOf(ContainSubstring("<marquee")))
		p.Expect(p.texts("marquee")).To(BeEmpty())
	})

	t.Run("a history that was cut off shows its whole lines", func(t *testing.T) {
		dir := t.TempDir()
		race := writeStaleList(t, dir, "map-cas")
		whole := read(t, dir, race.History)
		put(t, filepath.Join(dir, race.History), whole[:len(whole)-5])
		write(t, dir, race.Scenario)
		p := open(t, dir, race.ID, "history.html")
		p.Expect(p.texts(".event:last-child")).To(ConsistOf(ContainSubstring("/services/b written")))
	})

	t.Run("a check for linearizability leads to Porcupine's view", func(t *testing.T) {
		dir := t.TempDir()
		soak := scenario("soak/etcd/sound", held, held)
		soak.History, soak.Checked = "history.jsonl", []string{"linearizable"}
		var file strings.Builder
		s := newScript(&file, soak.ID)
		s.add(invariants.Declare(invariants.Linearizable{Prefix: "/keys/"}))
		s.put("writer", record("/keys/a", `"first"`, 2))
		s.put("writer", record("/unchecked", `"other"`, 3))
		s.put("writer", record("/unchecked", `"other"`, 4))
		put(t, filepath.Join(dir, soak.History), file.String())
		write(t, dir, soak)
		p := open(t, dir, "history.html")
		p.follow("#porcupine")
		p.Expect(p.texts(".history-text")).To(ConsistOf(`put "first": ok`))
	})

	t.Run("a soak of 100,000 events has charts, and a page of its timeline at a time", func(t *testing.T) {
		dir := t.TempDir()
		write(t, dir, writeSoak(t, dir, 100_000))
		p := open(t, dir, "history.html")
		p.Expect(p.texts("#status")).To(ConsistOf("1 to 200 of 100002 events"))
		p.Expect(evaluate[int](p, `document.querySelectorAll("*").length`)).To(BeNumerically("<", 5000))
		p.Expect(p.texts("#latency .shade")).To(HaveLen(100))
		p.Expect(p.texts("#errors .bar")).NotTo(BeEmpty())
		p.Expect(evaluate[float64](p, `document.querySelector("#latency .median").getTotalLength()`)).To(BeNumerically(">", 900))
		p.do(chromedp.Focus(chromedp.CSS("#later")), chromedp.KeyEvent("\r"))
		p.Expect(p.texts("#status")).To(ConsistOf(HavePrefix("201 to 400")))
		p.Expect(p.texts(p.inspect(99_999) + " .finding")).To(ConsistOf(HavePrefix("Current")))
		p.do(chromedp.Focus(chromedp.CSS("#filter-text")), chromedp.KeyEvent(fmt.Sprintf("value-%d-", 19_000)))
		p.Expect(p.texts(".event")).To(HaveLen(4))
	})
}
