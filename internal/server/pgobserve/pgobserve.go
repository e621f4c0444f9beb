// Package pgobserve records the committed changes of one Postgres database, by
// logical decoding.
//
// It uses the plugin test_decoding. The other that comes with the server,
// pgoutput, leaves out generated columns and needs a publication, which makes the
// server refuse some updates.
package pgobserve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/racelab/racelab/history"
)

// settings keep the observer's sessions clear of defaults that a program sets.
var settings = map[string]string{
	"application_name": "racelab", "client_encoding": "UTF8", "search_path": "pg_catalog, public", "role": "none",
	"DateStyle": "ISO", "IntervalStyle": "postgres", "TimeZone": "GMT", "extra_float_digits": "1", "bytea_output": "hex",
	"default_transaction_isolation": "read committed", "default_transaction_read_only": "off", "synchronous_commit": "on",
	"statement_timeout": "0", "lock_timeout": "0", "idle_session_timeout": "0", "wal_sender_timeout": "0",
}

// Observer follows one database. It is safe for concurrent use.
type Observer struct {
	// attachment guards pool and stream, which are nil while the observer is detached.
	attachment sync.RWMutex
	pool       *pgxpool.Pool
	stream     *stream
	// unfollow ends Follow, and returns once it has.
	unfollow func()
	decoder  *decoder

	// applying guards the tables. It is held while the server is asked for values.
	applying sync.Mutex
	tables   *tables
	// schema is nil unless it is recorded.
	schema *schema

	mu sync.Mutex
	// position is how far the log has been recorded. moved is closed when it grows.
	position int64
	moved    chan struct{}
	// wrote counts the transactions that wrote, and changed those that altered something.
	wrote, changed int64
}

// New returns an observer that is detached.
func New(recorder *history.Recorder) *Observer {
	return &Observer{tables: newTables(recorder), decoder: newDecoder(), moved: make(chan struct{})}
}

// Attach records the changes to the database at url, until life ends or Detach is called. If it loses the
// server, it calls lost. The database must have no tables yet, or be as it was when Detach returned.
func (o *Observer) Attach(ctx, life context.Context, url string, slots Slots, lost func(error)) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return err
	}
	maps.Copy(config.ConnConfig.RuntimeParams, settings)
	config.MinConns, config.MaxConns = 1, 2 // The first connects while the stream does.
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return err
	}
	changes, err := openStream(ctx, config.ConnConfig.Config.Copy(), slots)
	if err != nil {
		pool.Close()
		return fmt.Errorf("start logical decoding: %w", err)
	}
	following, stop := context.WithCancel(life)
	ended := make(chan struct{})
	o.attachment.Lock()
	defer o.attachment.Unlock()
	o.pool, o.stream, o.unfollow = pool, changes, func() { stop(); <-ended }
	go func() {
		err := o.follow(following)
		isLost := following.Err() == nil
		changes.close()
		pool.Close()
		if close(ended); isLost {
			lost(err)
		}
	}()
	return nil
}

// Detach records all that has been committed, and lets go of the server. No client may write until the next Attach.
func (o *Observer) Detach(ctx context.Context) error {
	if _, _, err := o.Sync(ctx); err != nil {
		return err
	}
	o.attachment.Lock()
	defer o.attachment.Unlock()
	if o.pool != nil {
		o.unfollow()
		o.pool, o.stream = nil, nil
	}
	return nil
}

func (o *Observer) follow(ctx context.Context) error {
	for {
		line, position, err := o.stream.next(ctx, o.position)
		if err != nil {
			return err
		}
		if line != "" {
			committed, err := o.decoder.take(line)
			if err != nil {
				return err
			}
			if committed == nil {
				continue
			}
			if err := o.apply(ctx, committed); err != nil {
				return err
			}
		}
		o.mu.Lock()
		o.position = max(o.position, position)
		close(o.moved)
		o.moved = make(chan struct{})
		o.mu.Unlock()
	}
}

func (o *Observer) apply(ctx context.Context, t *transaction) error {
	if t.isMark {
		return nil
	}
	o.applying.Lock()
	defer o.applying.Unlock()
	values, err := convert(ctx, o.pool, t)
	if err != nil {
		return err
	}
	mayDefine := t.beyondRows || len(t.changes) == 0 // A transaction that shows nothing wrote to the catalogs.
	if mayDefine && o.schema != nil {
		o.schema.isStale = true
	}
	o.count(o.tables.apply(t, values) || mayDefine)
	return nil
}

func (o *Observer) count(changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.wrote++; changed {
		o.changed++
	}
}

// mark writes to the log, unless it ends at $1, and returns where. Its commit
// also flushes those of sessions without synchronous_commit.
const mark = `SELECT CASE WHEN pg_current_wal_insert_lsn() - '0/0' > $1::bigint
	THEN (pg_logical_emit_message(true, '` + markPrefix + `', '') - '0/0')::bigint ELSE 0 END`

// Sync waits until all that was committed is in the history. It returns how many
// transactions have written so far, and how many of them changed a row's value or
// the schema.
func (o *Observer) Sync(ctx context.Context) (wrote, changed int64, err error) {
	o.attachment.RLock()
	defer o.attachment.RUnlock()
	if o.pool != nil {
		err = o.catchUp(ctx)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.wrote, o.changed, err
}

func (o *Observer) catchUp(ctx context.Context) error {
	var target int64
	position, _ := o.progress()
	if err := o.pool.QueryRow(ctx, mark, position).Scan(&target); err != nil {
		return err
	}
	for position, moved := o.progress(); position < target; position, moved = o.progress() {
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return errors.Join(o.readSchema(ctx), o.readUnlogged(ctx))
}

func (o *Observer) progress() (int64, <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.position, o.moved
}

// readUnlogged reads the tables whose changes are in no log. It passes over one
// that DDL has locked, dropped or altered, since the log will describe that.
func (o *Observer) readUnlogged(ctx context.Context) error {
	o.applying.Lock()
	defer o.applying.Unlock()
	for _, known := range o.tables.unlogged() {
		var text []byte
		err := o.pool.QueryRow(ctx, "SELECT racelab_describe($1, true) WHERE set_config('lock_timeout', '50ms', true) <> ''", known.ID).Scan(&text)
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			continue
		} else if err != nil {
			return err
		}
		var now description
		if json.Unmarshal(text, &now) != nil || !now.Unlogged || !now.sameColumns(known) {
			continue
		}
		t := &transaction{changes: []change{{kind: replaced, table: known, rows: now.tuples()}}}
		values, err := convert(ctx, o.pool, t)
		if err != nil {
			return err
		}
		if o.tables.apply(t, values) {
			o.count(true)
		}
	}
	return nil
}

// QueriesCanWrite reports whether the database has a function by which a SELECT
// could write. Only a volatile one can.
func (o *Observer) QueriesCanWrite(ctx context.Context) (can bool, err error) {
	o.attachment.RLock()
	defer o.attachment.RUnlock()
	if o.pool == nil {
		return false, errors.New("the server is down")
	}
	err = o.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_proc WHERE oid >= 16384 AND provolatile = 'v' AND proname <> 'racelab_describe'
		AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype))`).Scan(&can)
	return can, err
}
