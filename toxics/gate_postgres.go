package toxics

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/racelab/racelab/internal/wire/pgwire"
)

// ServePostgres carries the route's connections from the listener to the
// server at upstream, until the gate is closed. It declines TLS.
//
// Statements that a client sends in one batch are held or failed together. A
// lost reply closes the connection.
func (g *Gate) ServePostgres(listener net.Listener, route Route, upstream string) {
	context.AfterFunc(g.life, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			c := &pgConnection{gate: g, route: route, client: client, session: pgwire.NewSession(), passages: map[*pgwire.Execution]*passage{}}
			go c.serve(upstream)
		}
	}()
}

type pgConnection struct {
	gate           *Gate
	route          Route
	client, server net.Conn
	session        *pgwire.Session

	mu       sync.Mutex
	passages map[*pgwire.Execution]*passage
	// replies says how to treat the answer to each batch that ends in a
	// ReadyForQuery, in order.
	replies []pgReply
}

type pgReply struct {
	// withheld answers are kept until their traps have acted.
	withheld bool
	// refused answers are those to a stand-in, of which the client gets only the error.
	refused bool
	// extended answers end at a Sync. If they start a COPY FROM, the server
	// ignores that Sync, and they span the next batch too.
	extended, spansNext bool
}

func (c *pgConnection) serve(upstream string) {
	ctx, hangUp := context.WithCancel(c.gate.life)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = c.client.Close() })
	startup, err := pgwire.ReadStartup(c.client)
	if err != nil {
		return
	}
	if c.server, err = new(net.Dialer).DialContext(ctx, "tcp", upstream); err != nil {
		return
	}
	defer c.server.Close()
	if _, err := c.server.Write(startup); err != nil {
		return
	}
	c.replies = []pgReply{{}} // Start-up ends in a ReadyForQuery too.

	// Reading goes on while a batch is held, to notice that the client has left.
	frames, requested := make(chan pgwire.Frame, 256), make(chan struct{})
	go c.readClient(ctx, frames, hangUp)
	go func() {
		defer close(requested)
		c.forwardRequests(ctx, frames)
		c.leave()
	}()
	err = c.forwardReplies(ctx)
	hangUp()
	<-requested
	for _, p := range c.passages {
		p.settle(ctx, p.unanswered(err))
	}
}

func (c *pgConnection) readClient(ctx context.Context, frames chan<- pgwire.Frame, hangUp func()) {
	defer close(frames)
	defer hangUp()
	reader := bufio.NewReader(c.client)
	for {
		frame, err := pgwire.ReadFrame(reader)
		if err != nil {
			return
		}
		select {
		case frames <- frame:
		case <-ctx.Done():
			return
		}
	}
}

// leave closes the server's connection, which frees its locks. If a statement
// is under way, it first gives the history a moment to learn the result.
func (c *pgConnection) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadline := time.Now()
	if len(c.passages) > 0 {
		deadline = deadline.Add(time.Second)
	}
	_ = c.server.SetDeadline(deadline)
}

func (c *pgConnection) forwardRequests(ctx context.Context, frames <-chan pgwire.Frame) {
	var batch []byte
	var executions []*pgwire.Execution
	for frame := range frames {
		batch = append(batch, frame...)
		if e := c.session.FromClient(frame); e != nil {
			executions = append(executions, e)
		}
		// The server owes no answer to these until a Sync or a Flush.
		if strings.IndexByte("PBDEC", frame.Type()) >= 0 {
			continue
		}
		if err := c.send(ctx, batch, executions, frame); err != nil {
			return
		}
		batch, executions = batch[:0], nil
	}
}

func (c *pgConnection) send(ctx context.Context, batch []byte, executions []*pgwire.Execution, last pgwire.Frame) error {
	passages, err := c.admit(ctx, executions)
	refused, isRefused := errors.AsType[refusal](err)
	if isRefused {
		batch, err = standIn(refused, executions, last)
	}
	if err != nil {
		return err
	}
	c.mu.Lock()
	for i, p := range passages {
		c.passages[executions[i]] = p
	}
	if strings.IndexByte("QSF", last.Type()) >= 0 {
		c.replies = append(c.replies, pgReply{
			refused: isRefused, withheld: slices.ContainsFunc(passages, (*passage).actsOnReply), extended: last.Type() == 'S',
		})
	}
	c.mu.Unlock()
	_, err = c.server.Write(batch)
	return err
}

// admit admits all of the executions, or none.
func (c *pgConnection) admit(ctx context.Context, executions []*pgwire.Execution) ([]*passage, error) {
	var passages []*passage
	for _, e := range executions {
		call := e.Call
		call.Client, call.Server = c.route.Client, c.route.Server
		p, err := c.gate.admit(ctx, call)
		if err != nil {
			for _, admitted := range passages {
				admitted.abandon(err)
			}
			return nil, err
		}
		passages = append(passages, p)
	}
	return passages, nil
}

// standIn returns a batch that makes the server itself raise the error, so that
// the transaction ends up as it would after a real failure: aborted, or rolled
// back if the COMMIT failed.
func standIn(refused refusal, executions []*pgwire.Execution, last pgwire.Frame) ([]byte, error) {
	code := "XX000"
	if refused.failure == Conflict {
		code = "40001"
	}
	statements := []string{fmt.Sprintf("DO $$BEGIN RAISE 'refused by a racelab gate' USING ERRCODE = '%s'; END$$", code)}
	if executions[0].Call.Verb == "commit" {
		statements = slices.Insert(statements, 0, "ROLLBACK")
	}
	if last.Type() == 'Q' {
		return (&pgproto3.Query{String: strings.Join(statements, ";")}).Encode(nil)
	}
	var batch []byte
	for _, statement := range statements {
		for _, message := range []pgproto3.FrontendMessage{&pgproto3.Parse{Query: statement}, &pgproto3.Bind{}, &pgproto3.Execute{}} {
			var err error
			if batch, err = message.Encode(batch); err != nil {
				return nil, err
			}
		}
	}
	return append(batch, last...), nil
}

// forwardReplies returns why the server's side ended.
func (c *pgConnection) forwardReplies(ctx context.Context) error {
	reader := bufio.NewReaderSize(c.server, 1<<16)
	var unsent []byte
	for {
		frame, err := pgwire.ReadFrame(reader)
		if err != nil {
			return err
		}
		reply := c.replyTo(frame)
		if reply.refused && strings.IndexByte("EZA", frame.Type()) < 0 {
			continue
		}
		unsent = append(unsent, frame...)
		if !c.settle(ctx, c.session.FromServer(frame)) {
			return errLost
		}
		// The client of a COPY FROM sends no rows until it is asked to.
		if frame.Type() == 'Z' || frame.Type() == 'G' || !reply.withheld && (reader.Buffered() == 0 || len(unsent) > 1<<16) {
			_, _ = c.client.Write(unsent) // readClient notices a client that has left.
			unsent = unsent[:0]
		}
	}
}

func (c *pgConnection) replyTo(frame pgwire.Frame) pgReply {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.replies) == 0 {
		return pgReply{}
	}
	reply := c.replies[0]
	switch {
	case frame.Type() == 'G':
		c.replies[0].spansNext = reply.extended
	case frame.Type() == 'Z' && reply.spansNext && len(c.replies) > 1:
		c.replies = c.replies[2:]
	case frame.Type() == 'Z':
		c.replies = c.replies[1:]
	}
	return reply
}

func (c *pgConnection) settle(ctx context.Context, ended []*pgwire.Execution) bool {
	deliver := true
	for _, e := range ended {
		c.mu.Lock()
		p := c.passages[e]
		delete(c.passages, e)
		c.mu.Unlock()
		if p != nil && !p.settle(ctx, e.Result) {
			deliver = false
		}
	}
	return deliver
}
