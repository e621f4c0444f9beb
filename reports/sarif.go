package reports

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/shorten"
)

// These are the parts of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		HelpURI          string    `json:"helpUri"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID           string            `json:"ruleId"`
		Level            string            `json:"level"`
		Message          sarifText         `json:"message"`
		Locations        []sarifLocation   `json:"locations,omitempty"`
		RelatedLocations []sarifLocation   `json:"relatedLocations,omitempty"`
		Fingerprints     sarifFingerprints `json:"partialFingerprints"`
	}
	sarifFingerprints struct {
		ID string `json:"racelab/v1"`
		// LineHash is the only one that code scanning reads. It holds the id too, since a
		// hash of the line would make one alert of all findings that have no line of their own.
		LineHash string `json:"primaryLocationLineHash"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Message sarifText `json:"message,omitzero"`
	}
)

// sarifEscaper keeps a message's text from being read as a link.
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// writeSARIF leaves out the known findings: code scanning ignores SARIF's
// suppressions, and would open an alert for each.
func writeSARIF(path string, results Results) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "racelab", []sarifRule{}
	for _, f := range results.Findings {
		if f.Known != nil {
			continue
		}
		rule := newSARIFRule(f.Check)
		if !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		run.Results = append(run.Results, f.sarif())
	}
	data, err := json.MarshalIndent(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}, "", " ")
	if err != nil {
		return err
	}
	return writeFile(path, append(data, '\n'))
}

const checksPage = "https://github.com/racelab/racelab/blob/main/docs/checks.md"

func newSARIFRule(check string) sarifRule {
	return sarifRule{
		ID:               check,
		ShortDescription: sarifText{"The check " + check + " is broken"},
		FullDescription:  sarifText{"racelab ran the program against real servers, and the history of a run broke the check " + check + "."},
		Help: sarifText{"The alert's message names the finding's id and plans. In the run's report, the first plan's folder has " +
			"history.html, which shows what happened, and plan.yaml, which racelab replay runs again. " +
			"To accept the finding, list its id under known in racelab.yaml. The checks are described at " + checksPage},
		HelpURI: checksPage,
	}
}

func (f Finding) sarif() sarifResult {
	r := sarifResult{
		RuleID: f.Check, Level: string(f.Level), Message: sarifText{sarifEscaper.Replace(f.message())},
		Fingerprints: sarifFingerprints{ID: f.ID, LineHash: f.ID + ":1"},
	}
	if file, line := f.place(); file != "" {
		r.Locations = []sarifLocation{newSARIFLocation(file, line, "")}
	}
	for _, site := range f.Sites {
		if site.Source != nil {
			r.RelatedLocations = append(r.RelatedLocations, newSARIFLocation(site.Source.path(), site.Source.Line, site.Title))
		}
	}
	return r
}

func newSARIFLocation(file string, line int, message string) (l sarifLocation) {
	l.Physical.Artifact.URI, l.Physical.Region.StartLine = (&url.URL{Path: file}).String(), max(line, 1)
	l.Message.Text = sarifEscaper.Replace(message)
	return l
}

func (s Source) path() string { return cmp.Or(s.InRepository, s.File) }

// place is where a code host shows the finding: at its line, or else on the config.
func (f Finding) place() (file string, line int) {
	if f.Source != nil {
		return f.Source.path(), f.Source.Line
	}
	return f.Config, 1
}

// message is the finding as a code host shows it, beside the source.
func (f Finding) message() string {
	return strings.TrimSpace(f.Summary+"\n"+f.Story.String()) + "\nid: " + f.ID + "; plans: " + shorten.List(f.Scenarios, 5)
}
