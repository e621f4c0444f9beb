package reports

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/racelab/racelab/invariants"
)

type junitSuites struct {
	XMLName xml.Name      `xml:"testsuites"`
	Suites  []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func writeJUnit(path string, results Results) error {
	var all junitSuites
	if len(results.Problems) > 0 {
		all.Suites = append(all.Suites, problemSuite(results.Problems))
	}
	for _, s := range results.Scenarios {
		race, _, _ := s.parts()
		i := slices.IndexFunc(all.Suites, func(suite *junitSuite) bool { return suite.Name == race })
		if i < 0 {
			i, all.Suites = len(all.Suites), append(all.Suites, &junitSuite{Name: race})
		}
		all.Suites[i].add(s, results.spokenBy(s))
	}
	data, err := xml.MarshalIndent(all, "", " ")
	if err != nil {
		return err
	}
	return writeFile(path, slices.Concat([]byte(xml.Header), data, []byte("\n")))
}

// problemSuite has a name that no workload can have.
func problemSuite(problems []Problem) *junitSuite {
	suite := &junitSuite{Name: "(problems)", Tests: len(problems), Errors: len(problems)}
	for i, p := range problems {
		suite.Cases = append(suite.Cases, junitCase{Name: fmt.Sprint("problem ", i+1), Class: suite.Name, Error: &junitMessage{Message: p.Summary, Text: p.String()}})
	}
	return suite
}

func (suite *junitSuite) add(s Scenario, f *Finding) {
	c := junitCase{Name: s.ID, Class: suite.Name, Time: s.Seconds}
	if s.Run > 1 {
		c.Name += fmt.Sprintf(" (run %d)", s.Run)
	}
	message := &junitMessage{Message: s.expectation(), Text: s.details()}
	if f != nil && s.Verdict == invariants.Violated {
		message = &junitMessage{Message: f.Summary, Text: f.details([]Scenario{s})}
	}
	switch {
	case s.Verdict == invariants.Skipped:
		c.Skipped = &junitMessage{Message: s.Reason}
		suite.Skipped++
	case s.Known != "":
		c.Skipped = &junitMessage{Message: "the known finding " + s.Known, Text: message.Text}
		suite.Skipped++
	case s.Verdict == invariants.Error:
		c.Error = message
		suite.Errors++
	case s.Surprise():
		c.Failure = message
		suite.Failures++
	default:
		c.Output = s.details()
	}
	if c.Output == "" {
		c.Output = strings.Join(s.warningLines(), "\n")
	}
	suite.Tests++
	suite.Time += s.Seconds
	suite.Cases = append(suite.Cases, c)
}
