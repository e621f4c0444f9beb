package pgwire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

// maxRows is how many rows of one result a history keeps. The tag has the count.
const maxRows = 200

// output is what a statement returned.
type output struct {
	Tag  string                     `json:"tag"`
	Rows []map[string]history.Value `json:"rows,omitempty"`
}

type column struct {
	name string
	oid  uint32
}

func columnsOf(f Frame) []column {
	var description pgproto3.RowDescription
	if f.Type() != 'T' || description.Decode(f.body()) != nil {
		return nil
	}
	columns := make([]column, len(description.Fields))
	for i, field := range description.Fields {
		columns[i] = column{name: string(field.Name), oid: field.DataTypeOID}
	}
	return columns
}

func (s *Session) arguments(p portal) history.Value {
	if len(p.bind.Parameters) == 0 {
		return nil
	}
	values := make([]history.Value, len(p.bind.Parameters))
	for i, raw := range p.bind.Parameters {
		var oid uint32
		if i < len(p.statement.parameters) {
			oid = p.statement.parameters[i]
		}
		values[i] = s.value(oid, formatOf(p.bind.ParameterFormatCodes, i), raw)
	}
	return history.ValueOf(values)
}

func (s *Session) addRow(e *Execution, f Frame) {
	var data pgproto3.DataRow
	if len(e.output.Rows) == maxRows || data.Decode(f.body()) != nil {
		return
	}
	row := map[string]history.Value{}
	for i, raw := range data.Values {
		c := column{name: strconv.Itoa(i + 1)}
		if columns := e.portal.statement.columns; i < len(columns) {
			c = columns[i]
		}
		row[c.name] = s.value(c.oid, formatOf(e.portal.bind.ResultFormatCodes, i), raw)
	}
	e.output.Rows = append(e.output.Rows, row)
}

// formatOf applies the rule that one code stands for all, and none for text.
func formatOf(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgtype.TextFormatCode
	}
	return codes[min(i, len(codes)-1)]
}

// scalars are the types that are decoded. The head of an array, a range or a
// path sizes an allocation, so those stay as text, or as a digest if binary.
var scalars = []uint32{
	pgtype.BoolOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID, pgtype.OIDOID,
	pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID, pgtype.UUIDOID, pgtype.InetOID,
}

func (s *Session) value(oid uint32, format int16, raw []byte) history.Value {
	binary := format == pgtype.BinaryFormatCode
	switch {
	case raw == nil:
		return nil
	case oid == pgtype.JSONOID || oid == pgtype.JSONBOID || oid == pgtype.NumericOID && !binary:
		// Decoding would round large numbers. Binary jsonb starts with its version.
		if text := bytes.TrimPrefix(raw, []byte{1}); json.Valid(text) {
			return text
		}
	case slices.Contains(scalars, oid) || oid == pgtype.NumericOID:
		t, _ := s.types.TypeForOID(oid)
		decoded, err := t.Codec.DecodeValue(s.types, oid, format, raw)
		if id, isUUID := decoded.([16]byte); isUUID {
			decoded = pgtype.UUID{Bytes: id, Valid: true}
		}
		if text, marshalErr := json.Marshal(decoded); err == nil && marshalErr == nil {
			return text
		}
	}
	return redact.BytesAsJSON(raw)
}
