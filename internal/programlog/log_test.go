package programlog_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/internal/programlog"
	"github.com/racelab/racelab/internal/redact"
)

const (
	mebibyte = 1 << 20
	report   = "panic: nil map\n\ngoroutine 7 [running]:\nmain.reconcile()\n\t/src/main.go:12 +0x1d\n"
)

var cut = regexp.MustCompile(`\[racelab cut (\d+) bytes of output here\]\n`)

func create(t *testing.T, secrets *redact.Known) (log *programlog.Log, stored func() string) {
	path := filepath.Join(t.TempDir(), "operator.log")
	log, err := programlog.Create(path, secrets)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(log.Close()).To(Succeed()) })
	return log, func() string {
		data, err := os.ReadFile(path)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return string(data)
	}
}

func flood(log *programlog.Log, line string, size int) (written int) {
	chunk := []byte(strings.Repeat(line, 1+(32<<10)/len(line)))
	for ; written < size; written += len(chunk) {
		_, _ = log.Write(chunk)
	}
	return written
}

func TestALongLogKeepsItsStartItsEndAndItsPanics(t *testing.T) {
	for name, filler := range map[string]string{"lines": "reconciling\n", "one line": "x", "false alarms": "panic: 0 so far, panic=false\n"} {
		g := NewWithT(t)
		log, stored := create(t, new(redact.Known))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		fmt.Fprint(log, "the start\n")
		flood(log, filler, 8*mebibyte)
		fmt.Fprint(log, "\n"+report)
		flood(log, filler, 8*mebibyte)
		fmt.Fprint(log, "the end")
		runtime.GC()
		runtime.ReadMemStats(&after)
		g.Expect(int64(after.HeapAlloc)-int64(before.HeapAlloc)).To(BeNumerically("<", 6*mebibyte), name)
		g.Expect(log.Close()).To(Succeed())
		text := stored()
		g.Expect(len(text)).To(BeNumerically("<", 4*mebibyte), name)
		g.Expect([]bool{strings.HasPrefix(text, "the start\n"), strings.Contains(text, "\n"+report), strings.HasSuffix(text, "the end"), text == log.String()}).To(HaveEach(true), name)
		g.Expect(cut.FindAllString(text, -1)).To(HaveLen(2), name)
	}
}

func TestALongLogKeepsExceptions(t *testing.T) {
	for _, exception := range []string{"Traceback (most recent call last):\n  File \"main.py\", line 3\nKeyError: 'size'\n", "Exception in thread \"main\" java.lang.Error\n"} {
		log, _ := create(t, new(redact.Known))
		flood(log, "reconciling\n", 4*mebibyte)
		fmt.Fprint(log, exception)
		flood(log, "reconciling\n", 4*mebibyte)
		NewWithT(t).Expect(strings.Contains(log.String(), exception)).To(BeTrue(), exception)
	}
}

func TestAPanicIsKeptWhereverItIsAndTheCutsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := programlog.New(new(redact.Known))
		lines := (rapid.IntRange(0, 3).Draw(t, "mebibytes")*mebibyte + rapid.IntRange(-80<<10, 80<<10).Draw(t, "bytes")) / 8
		total, _ := log.Write([]byte(strings.Repeat("working\n", max(0, lines)) + report))
		total += flood(log, "working\n", 3*mebibyte)
		text := log.String()
		for _, match := range cut.FindAllStringSubmatch(text, -1) {
			n, _ := strconv.Atoi(match[1])
			total += len(match[0]) - n
		}
		NewWithT(t).Expect(strings.Contains(text, report)).To(BeTrue())
		NewWithT(t).Expect(total - len(text)).To(BeZero())
	})
}

func TestADumpIsKeptWhole(t *testing.T) {
	log := programlog.New(new(redact.Known))
	flood(log, "working\n", 4*mebibyte)
	log.ExpectDump()
	dump := "SIGQUIT: quit\n" + strings.Repeat("goroutine 1 [select]:\n", mebibyte/4)
	fmt.Fprint(log, dump)
	NewWithT(t).Expect(strings.HasSuffix(log.String(), dump)).To(BeTrue())
}

func TestTheFileNeverHoldsAKnownValue(t *testing.T) {
	g, secrets := NewWithT(t), new(redact.Known)
	log, stored := create(t, secrets)
	secrets.Declare("Zq81kkWm0")
	fmt.Fprint(log, "generated Xv72ppLr9\nusing Zq81k")
	g.Expect(stored()).To(Equal("generated Xv72ppLr9\n"), "half a value waits for its line's end")
	fmt.Fprint(log, "kWm0 now\n")
	secrets.Meet("a", "Xv72ppLr9")
	g.Expect(stored()).To(Equal(fmt.Sprintf("generated %s\nusing %s now\n", redact.Digest("Xv72ppLr9"), redact.Digest("Zq81kkWm0"))))
}

func TestACutLeavesNoPieceOfAValue(t *testing.T) {
	const value = "QQ1ww2QQ3ww4QQ5ww6QQ7"
	secrets := new(redact.Known)
	secrets.Declare(value)
	log := programlog.New(secrets)
	flood(log, value, 5*mebibyte)
	NewWithT(t).Expect(strings.ContainsAny(log.String(), "Qw")).To(BeFalse())
}

func TestAPipeIsDrainedAlthoughAHelperHoldsIt(t *testing.T) {
	g := NewWithT(t)
	log := programlog.New(new(redact.Known))
	output, drain, err := log.Pipe()
	g.Expect(err).NotTo(HaveOccurred())
	helper, program := exec.CommandContext(t.Context(), "sleep", "600"), exec.Command("sh", "-c", "seq 50000; printf done")
	helper.Stdout, program.Stdout = output, output
	g.Expect(helper.Start()).To(Succeed())
	t.Cleanup(func() { _ = helper.Wait() })
	g.Expect(program.Run()).To(Succeed())
	drain()
	g.Expect(strings.HasSuffix(log.String(), "49999\n50000\ndone")).To(BeTrue())
}
