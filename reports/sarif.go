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
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID           string             `json:"ruleId"`
		Level            string             `json:"level"`
		Message          sarifText          `json:"message"`
		Locations        []sarifLocation    `json:"locations,omitempty"`
		RelatedLocations []sarifLocation    `json:"relatedLocations,omitempty"`
		Fingerprints     map[string]string  `json:"partialFingerprints"`
		Suppressions     []sarifSuppression `json:"suppressions,omitempty"`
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
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification,omitempty"`
	}
)

// sarifEscaper keeps a message's text from being read as a link.
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

func writeSARIF(path string, results Results) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Rules = "racelab", []sarifRule{}
	for _, f := range results.Findings {
		if rule := (sarifRule{f.Check, sarifText{"The check " + f.Check + " is broken"}}); !slices.Contains(driver.Rules, rule) {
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

func (f Finding) sarif() sarifResult {
	r := sarifResult{
		RuleID: f.Check, Level: string(f.Level), Message: sarifText{sarifEscaper.Replace(f.message())},
		Fingerprints: map[string]string{"racelab/v1": f.ID},
	}
	if file, line := f.place(); file != "" {
		r.Locations = []sarifLocation{newSARIFLocation(file, line, "")}
	}
	for _, site := range f.Sites {
		if site.Source != nil {
			r.RelatedLocations = append(r.RelatedLocations, newSARIFLocation(site.Source.path(), site.Source.Line, site.Title))
		}
	}
	if f.Known != nil {
		r.Suppressions = []sarifSuppression{{"external", f.Known.Reason}}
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
