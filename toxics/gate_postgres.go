package toxics

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/pgwire"
)

// PostgresRoute is a client's way to a Postgres server.
type PostgresRoute struct {
	Route
	// Dial connects to the server.
	Dial func(context.Context) (net.Conn, error)
	// Certificate, if set, is what the gate serves to a client that asks for TLS.
	Certificate *tls.Certificate
	// Observer decides Committed and Unchanged in each result. If it is nil, the
	// gate goes by a statement's text and row count.
	Observer PostgresObserver
	// CatchUp is set if the server is a replica, and is called before each batch of statements.
	CatchUp func(context.Context) error
	// Backend, if set, is told the process id of the backend on each connection that Dial has made.
	Backend func(server net.Conn, pid uint32)
}

// ServePostgres carries the route's connections from the listener, until the gate is closed.
//
// Statements that a client sends in one batch are held together. A refusal fails
// its statement as an error in the server would. A lost reply closes the connection.
func (g *Gate) ServePostgres(listener net.Listener, route PostgresRoute) {
	context.AfterFunc(g.life, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			c := &pgConnection{gate: g, route: route, client: client, observer: route.Observer, session: pgwire.NewSession(), calls: map[*pgwire.Execution]*pgCall{}}
			go c.serve()
		}
	}()
}

type pgConnection struct {
	gate           *Gate
	route          PostgresRoute
	client, server net.Conn
	session        *pgwire.Session
	observer       PostgresObserver
	// number is the session's in the history, or 0 until its first statement.
	number int
	// serverGone is closed when no more answers will come.
	serverGone chan struct{}

	mu    sync.Mutex
	calls map[*pgwire.Execution]*pgCall
}

// pgCall is an execution that the server has yet to answer.
type pgCall struct {
	*pendingCall
	// withheld answers are kept until their traps have acted.
	withheld bool
	// before is the observer's count when the call was sent, if it has one.
	before *pgCount
}

// pgBatch is the messages up to one that the server must answer.
type pgBatch struct {
	data       []byte
	executions []pgExecution
}

// pgExecution is an execution, and the place of its message in its batch.
type pgExecution struct {
	*pgwire.Execution
	start, end int
}

func (c *pgConnection) serve() {
	ctx, hangUp := context.WithCancel(c.gate.life)
	defer hangUp()
	plain := c.client
	context.AfterFunc(ctx, func() { _ = plain.Close() })
	var encrypt func() io.ReadWriter
	if c.route.Certificate != nil {
		encrypt = func() io.ReadWriter {
			c.client = tls.Server(plain, &tls.Config{Certificates: []tls.Certificate{*c.route.Certificate}, MinVersion: tls.VersionTLS12})
			return c.client
		}
	}
	startup, err := pgwire.ReadStartup(plain, encrypt)
	if err != nil {
		return
	}
	if c.server, err = c.route.Dial(ctx); err != nil {
		return
	}
	defer c.server.Close()
	if _, err := c.server.Write(startup); err != nil {
		return
	}
	c.serverGone = make(chan struct{})

	// Reading goes on while a batch is held, to notice that the client has left.
	batches, requested := make(chan []pgwire.Frame, 256), make(chan struct{})
	go c.readClient(ctx, batches, hangUp)
	go func() {
		defer close(requested)
		c.forwardRequests(ctx, batches)
		c.leave()
	}()
	err = c.forwardReplies(ctx)
	close(c.serverGone)
	hangUp()
	<-requested
	for e, call := range c.calls {
		result := call.unanswered(err)
		if e.MayCommit() && (!e.OnlyQueries() || c.observer != nil && c.queriesCanWrite()) {
			result.Outcome = history.Unknown
		}
		call.complete(ctx, result)
	}
}

func (c *pgConnection) readClient(ctx context.Context, batches chan<- []pgwire.Frame, hangUp func()) {
	defer close(batches)
	defer hangUp()
	reader := bufio.NewReader(c.client)
	for {
		frames, err := pgwire.ReadBatch(reader)
		if err != nil {
			return
		}
		select {
		case batches <- frames:
		case <-ctx.Done():
			return
		}
		// A client that says goodbye may wait for the other side to close.
		if frames[len(frames)-1].Type() == 'X' {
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
	if len(c.calls) > 0 {
		deadline = deadline.Add(time.Second)
	}
	_ = c.server.SetDeadline(deadline)
}

func (c *pgConnection) forwardRequests(ctx context.Context, batches <-chan []pgwire.Frame) {
	var batch pgBatch
	for frames := range batches {
		if frames[0].Type() != 'X' && c.learnIsolation() != nil {
			return
		}
		for _, frame := range frames {
			start := len(batch.data)
			batch.data = append(batch.data, frame...)
			if e := c.session.FromClient(frame); e != nil {
				batch.executions = append(batch.executions, pgExecution{e, start, len(batch.data)})
			}
		}
		if err := c.send(ctx, batch, frames[len(frames)-1].Type() != 'H'); err != nil {
			return
		}
		batch = pgBatch{data: batch.data[:0]}
	}
}

// learnIsolation asks the server for the session's default isolation level, if
// need be. Too many things set it for the gate to work it out.
func (c *pgConnection) learnIsolation() error {
	question, answered := c.session.AskIsolation()
	if question == nil {
		return nil
	}
	if _, err := c.server.Write(question); err != nil {
		return err
	}
	select {
	case <-answered:
		return nil
	case <-c.serverGone:
		return net.ErrClosed
	case <-c.gate.life.Done():
		return net.ErrClosed
	}
}

// send admits the batch's executions, and sends it. A client that ends it with a
// Flush needs the answers before it can commit, so those are not withheld.
func (c *pgConnection) send(ctx context.Context, batch pgBatch, mayWithhold bool) error {
	if c.route.CatchUp != nil && len(batch.executions) > 0 {
		if err := c.route.CatchUp(ctx); err != nil {
			return err
		}
	}
	admitted, err := c.admit(ctx, batch.executions)
	if refused, isRefused := errors.AsType[refusal](err); isRefused {
		e := batch.executions[len(admitted)]
		batch.data = slices.Concat(batch.data[:e.start], c.session.Refuse(e.Execution, refused.failure == Conflict), batch.data[e.end:])
	} else if err != nil {
		for _, p := range admitted {
			p.abandon(err)
		}
		return err
	}
	var before *pgCount
	if slices.ContainsFunc(batch.executions[:len(admitted)], pgExecution.MayCommit) {
		before = c.count()
	}
	withheld := mayWithhold && slices.ContainsFunc(admitted, (*pendingCall).actsOnReply)
	c.mu.Lock()
	for i, p := range admitted {
		c.calls[batch.executions[i].Execution] = &pgCall{pendingCall: p, withheld: withheld, before: before}
	}
	c.mu.Unlock()
	_, err = c.server.Write(batch.data)
	return err
}

// admit admits the executions up to the first that it cannot.
func (c *pgConnection) admit(ctx context.Context, executions []pgExecution) (admitted []*pendingCall, err error) {
	for _, e := range executions {
		call := e.Call
		if c.number == 0 {
			c.number = c.gate.nextSession(c.route.Client)
		}
		call.Client, call.Server, call.Session = c.route.Client, c.route.Server, c.number
		call.MayBeStale = c.route.CatchUp != nil && !call.Commits
		p, err := c.gate.admit(ctx, call)
		if err != nil {
			return admitted, err
		}
		admitted = append(admitted, p)
	}
	return admitted, nil
}

func (g *Gate) nextSession(client string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions[client]++
	return g.sessions[client]
}

// forwardReplies returns why the server's side ended.
func (c *pgConnection) forwardReplies(ctx context.Context) error {
	reader := bufio.NewReaderSize(c.server, 1<<16)
	var unsent []byte
	var withheld bool
	for {
		frame, err := pgwire.ReadFrame(reader)
		if err != nil {
			return err
		}
		if pid, tells := frame.Backend(); tells && c.route.Backend != nil {
			c.route.Backend(c.server, pid)
		}
		answer := c.session.FromServer(frame)
		unsent = append(unsent, answer.Frame...)
		if !c.complete(ctx, answer.Ended) {
			return errLost
		}
		// The client of a COPY FROM sends no rows until it is asked to.
		due := frame.Type() == 'Z' || frame.Type() == 'G'
		withheld = !due && (withheld || c.withholds(answer.To))
		if len(unsent) > 0 && (due || !withheld && (reader.Buffered() == 0 || len(unsent) > 1<<16)) {
			_, _ = c.client.Write(unsent) // readClient notices a client that has left.
			unsent = unsent[:0]
		}
	}
}

func (c *pgConnection) withholds(e *pgwire.Execution) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[e]
	return call != nil && call.withheld
}

func (c *pgConnection) complete(ctx context.Context, ended []*pgwire.Execution) bool {
	deliver := true
	after := sync.OnceValue(c.count)
	for _, e := range ended {
		c.mu.Lock()
		call := c.calls[e]
		delete(c.calls, e)
		c.mu.Unlock()
		if call == nil {
			continue
		}
		if c.observer != nil && e.MayCommit() {
			c.confirm(e, call.before, after())
		}
		deliver = call.complete(ctx, e.Result) && deliver
	}
	return deliver
}
