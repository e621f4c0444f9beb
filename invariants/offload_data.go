package invariants

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
)

// Offload says where workflows and their node statuses are kept. The reference
// operator and Argo store them in the same shape.
type Offload struct {
	// Workflows is the objects' resource, such as "workflows.argoproj.io".
	Workflows string `json:"workflows"`
	Table     string `json:"table"`
	// Retention is how long a replaced row must be kept after it was written.
	Retention time.Duration `json:"retention"`
}

type nodeStatus struct{ Phase, Message string }

func (n nodeStatus) finished() bool { return n.Phase == "Succeeded" || n.Phase == "Failed" }

type nodeStatuses map[string]nodeStatus

type workflowObject struct {
	Metadata struct{ UID string }
	Status   struct {
		Phase, Message string
		Version        string `json:"offloadNodeStatusVersion"`
		Nodes          nodeStatuses
	}
}

// pointer names one version of one workflow's nodes.
type pointer struct{ UID, Version string }

func (w workflowObject) pointer() pointer { return pointer{w.Metadata.UID, w.Status.Version} }

type nodeRow struct {
	pointer
	Nodes     nodeStatuses
	UpdatedAt string
}

// age returns how old the row was at the event.
func (r nodeRow) age(h *history.History, e *history.Event) (time.Duration, error) {
	written, err := time.Parse(time.RFC3339Nano, r.UpdatedAt)
	if err != nil {
		// A column with no time zone is in the server's, which is GMT.
		written, err = time.Parse(time.RFC3339Nano, r.UpdatedAt+"Z")
	}
	return h.Header().Started.Add(e.At).Sub(written), err
}

// writtenRows returns the first row that was ever stored with each version.
func (o Offload) writtenRows(h *history.History) (map[pointer]nodeRow, error) {
	written := map[pointer]nodeRow{}
	for e := range h.Changes(history.Postgres, o.Table+"/") {
		row, err := decodeRecord[nodeRow](e.Change.Record)
		if err != nil {
			return nil, err
		}
		if _, known := written[row.pointer]; !known && !e.Change.Deleted {
			written[row.pointer] = row
		}
	}
	return written, nil
}

// offloadEnd is both stores at the end.
type offloadEnd struct {
	objectsRead, rowsRead *history.Event
	keys                  []string
	objects               map[string]workflowObject
	rows                  []nodeRow
}

func (o Offload) end(h *history.History) (offloadEnd, error) {
	objectsRead, objects, objectsErr := finalRecords(h, history.Kubernetes, o.Workflows+"/")
	rowsRead, rows, err := finalRecords(h, history.Postgres, o.Table+"/")
	if err = cmp.Or(objectsErr, err); err != nil {
		return offloadEnd{}, err
	}
	if len(objects) == 0 {
		return offloadEnd{}, fmt.Errorf("there are no %s at the end", o.Workflows)
	}
	end := offloadEnd{objectsRead: objectsRead, rowsRead: rowsRead, objects: map[string]workflowObject{}, rows: make([]nodeRow, len(rows))}
	for _, record := range objects {
		end.keys = append(end.keys, record.Key)
		if end.objects[record.Key], err = decodeRecord[workflowObject](record); err != nil {
			return end, err
		}
	}
	for i, record := range rows {
		if end.rows[i], err = decodeRecord[nodeRow](record); err != nil {
			return end, err
		}
	}
	return end, nil
}

// nodesOf resolves a workflow, and reports whether that was possible.
func nodesOf(w workflowObject, written map[pointer]nodeRow) (nodeStatuses, bool) {
	if w.Status.Version == "" {
		return w.Status.Nodes, true
	}
	row, known := written[w.pointer()]
	return row.Nodes, known
}

func mentions(op history.Operation, text string) bool {
	return strings.Contains(op.Input.String(), text) || strings.Contains(op.Statement, text)
}
