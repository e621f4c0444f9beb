package check_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/check"
)

func traceback(outermost, message string) string {
	return "Traceback (most recent call last):\n" + `  File "main.py", line 9, in ` + outermost + "\n    work()\n" +
		strings.Repeat(`  File "main.py", line 3, in work`+"\n    step()\n    ~~~~^^\n", 6) + message + "\n"
}

func TestNoPanicReadsExceptions(t *testing.T) {
	const (
		frames   = "\n\tat com.example.Main.work(Main.java:3)\n\tat java.base/java.lang.Thread.run(Thread.java:1583)\n"
		logged   = "ERROR the pass failed\n"
		chain    = "\nDuring handling of the above exception, another exception occurred:\n\n"
		uncaught = "error: operator did not catch an exception: "
		survived = "warning: operator logged an exception that points to a bug: "
	)
	for name, c := range map[string]struct {
		log   string
		exits bool
		want  string
	}{
		"Python, at the top":         {traceback("<module>", "OSError: refused"), true, uncaught + "OSError: refused"},
		"Python, printed at the top": {traceback("<module>", "OSError: refused"), false, ""},
		"Python, a fatal mistake":    {traceback("<module>", "KeyError: 'a'"), true, uncaught + "KeyError: 'a'"},
		"Python, interrupted":        {traceback("<module>", "KeyboardInterrupt"), true, ""},
		"Python, in a thread":        {"Exception in thread Thread-1:\n" + traceback("run", "OSError: refused"), false, uncaught + "OSError: refused"},
		"Python, in a task":          {"ERROR:asyncio:Task exception was never retrieved\nfuture: <Task>\n" + traceback("run", "OSError: x"), false, uncaught + "OSError: x"},
		"Python, caught":             {logged + traceback("run", "OSError: refused"), false, ""},
		"Python, a caught mistake":   {logged + traceback("run", "KeyError: 'a'"), false, survived + "KeyError: 'a'"},
		"Python, in JSON":            {fmt.Sprintf(`{"exc_info":%q}`, strings.TrimSpace(traceback("run", "KeyError: 'a'"))), false, survived + "KeyError: 'a' "},
		"Python, raised anew":        {logged + traceback("get", "KeyError: 'a'") + chain + traceback("run", "NotFound: a"), false, ""},
		"Python, the graver of two":  {traceback("run", "KeyError: 'a'") + "Exception in thread b:\n" + traceback("run", "OSError: x"), false, uncaught + "OSError: x"},
		"Python, cut off":            {"Traceback (most recent call last):\n  File", true, ""},
		"Python, a mere word":        {"INFO KeyError: no Traceback (most recent call last) here", false, ""},

		"Java, in a thread":       {`Exception in thread "main" java.io.IOException: refused` + "\nby the peer" + frames, false, uncaught + "java.io.IOException: refused"},
		"Java, caught":            {logged + "java.io.IOException: refused" + frames, false, ""},
		"Java, a caught mistake":  {logged + "java.lang.NullPointerException" + frames, false, survived + "java.lang.NullPointerException"},
		"Java, a wrapped mistake": {"a.b.PassException: x" + frames + "Caused by: java.lang.ClassCastException: y" + frames, false, survived + "java.lang.ClassCastException: y"},
		"Java, a wrapped failure": {"a.b.PassException: x" + frames + "Caused by: java.io.IOException: y" + frames, false, ""},
		"Java, in JSON":           {fmt.Sprintf(`{"stack":%q}`, "java.lang.NullPointerException: x"+frames), false, survived + "java.lang.NullPointerException: x"},
	} {
		g, h := NewWithT(t), &history.History{}
		add := func(p history.Process) { h.Events = append(h.Events, &history.Event{Seq: len(h.Events), Process: &p}) }
		if c.exits {
			add(history.Process{Name: "operator", State: history.Exited, Status: 1, Log: c.log})
		}
		for _, report := range check.FindPanics("INFO Starting\n" + c.log) {
			add(history.Process{Name: "operator", State: history.Panicked, Log: report})
		}
		v, err := check.NoPanic{}.Check(t.Context(), h)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(v == nil).To(Equal(c.want == ""), name)
		if v != nil {
			g.Expect(map[bool]string{false: "error: ", true: "warning: "}[v.Warning]+v.Summary).To(HavePrefix(c.want), name)
		}
	}
}
