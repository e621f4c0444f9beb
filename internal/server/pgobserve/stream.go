package pgobserve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// stream is a replication connection, with a slot that ends when it does.
type stream struct {
	conn      *pgconn.PgConn
	confirmed time.Time
}

func openStream(ctx context.Context, config *pgconn.Config, slots Slots) (*stream, error) {
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s, slot := &stream{conn: conn, confirmed: time.Now()}, fmt.Sprintf("%s_%d", firstSlot, conn.PID())
	create := fmt.Sprintf("SELECT pg_copy_logical_replication_slot('%s', '%s', true)", firstSlot, slot)
	if slots == OwnSlot {
		create = fmt.Sprintf("SELECT pg_create_logical_replication_slot('%s', 'test_decoding', true)", slot)
	}
	if err = conn.Exec(ctx, create).Close(); err == nil {
		err = s.send(&pgproto3.Query{String: "START_REPLICATION SLOT " + slot + " LOGICAL 0/0"})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stream) send(message pgproto3.FrontendMessage) error {
	s.conn.Frontend().Send(message)
	return s.conn.Frontend().Flush()
}

func (s *stream) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx)
}

// The messages of the replication protocol: their types, and their sizes up to any text.
const (
	logData, logDataBytes     = 'w', 25
	keepalive, keepaliveBytes = 'k', 18
	status, statusBytes       = 'r', 34
)

// next returns the plugin's next line and its position in the log. With no line,
// all up to the position has been sent. The server may forget the log up to done.
func (s *stream) next(ctx context.Context, done int64) (line string, position int64, err error) {
	if err := s.confirm(done); err != nil {
		return "", 0, err
	}
	for {
		message, err := s.conn.ReceiveMessage(ctx)
		if err != nil {
			return "", 0, err
		}
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			return "", 0, pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return "", 0, errors.New("the server ended the replication")
		case *pgproto3.CopyData:
			switch data := message.Data; {
			case len(data) >= logDataBytes && data[0] == logData:
				return string(data[logDataBytes:]), int64(binary.BigEndian.Uint64(data[1:])), nil
			case len(data) >= keepaliveBytes && data[0] == keepalive:
				return "", int64(binary.BigEndian.Uint64(data[1:])), nil
			}
		}
	}
}

func (s *stream) confirm(done int64) error {
	if time.Since(s.confirmed) < time.Second {
		return nil
	}
	s.confirmed = time.Now()
	data := make([]byte, statusBytes)
	data[0] = status
	for _, field := range []int{1, 9, 17} { // written, flushed and applied
		binary.BigEndian.PutUint64(data[field:], uint64(done))
	}
	return s.send(&pgproto3.CopyData{Data: data})
}
