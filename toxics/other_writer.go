package toxics

import "github.com/racelab/racelab/history"

// Interfere runs do, in which another client edits or deletes an object, and
// records it as a fault that text describes. If do fails, the fault has not fired.
func Interfere(recorder *history.Recorder, client, text string, do func() error) error {
	what := history.Fault{Kind: "other-writer", Text: text, Parts: []string{client}, Permit: permitOtherWriter}
	fault, err := inject(recorder, what, do, nil)
	if err != nil {
		return err
	}
	fault.entry.end()
	return nil
}
