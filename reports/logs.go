package reports

import (
	"io"
	"os"
	"path"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/output"
)

// maxLogBytes is how much of a log's end a page holds.
const maxLogBytes = 64 << 10

type logTail struct {
	Name, Text string
	Clipped    bool
}

func readLogs(root *os.Root, historyPath string) ([]logTail, error) {
	names, err := output.Logs(root, historyPath)
	if err != nil {
		return nil, err
	}
	var logs []logTail
	for _, name := range names {
		log, err := readTail(root, name)
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return logs, nil
}

func readTail(root *os.Root, name string) (logTail, error) {
	file, err := root.Open(name)
	if err != nil {
		return logTail{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return logTail{}, err
	}
	// More is redacted than is kept, so that the cut cannot part a secret from
	// the words that mark it.
	const read = maxLogBytes + 16<<10
	data, err := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-read), read))
	log := logTail{Name: path.Base(name), Text: history.RedactText(string(data)), Clipped: info.Size() > read}
	if log.Clipped {
		log.Text = log.Text[max(0, len(log.Text)-maxLogBytes):]
		if _, whole, ok := strings.Cut(log.Text, "\n"); ok && whole != "" {
			log.Text = whole
		}
	}
	log.Text = strings.ToValidUTF8(log.Text, "\ufffd")
	return log, err
}
