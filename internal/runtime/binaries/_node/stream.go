package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// idleTimeout is a kubelet's.
const idleTimeout = 4 * time.Hour

// streamer serves one request in the protocols that Kubernetes has for streams.
type streamer struct {
	node *node
	nodeapi.Stream
}

func (n *node) stream(ctx context.Context, wanted nodeapi.Stream, end *os.File) error {
	conn, err := net.FileConn(end)
	if err := errors.Join(err, end.Close()); err != nil {
		return err
	}
	defer conn.Close()
	listener := make(oneConnection, 1)
	listener <- conn
	server := &http.Server{Handler: streamer{n, wanted}, BaseContext: func(net.Listener) context.Context { return ctx }, ReadHeaderTimeout: time.Minute}
	close(listener)
	_ = server.Serve(listener) // It ends at the second Accept, and the request goes on.
	<-ctx.Done()
	return nil
}

type oneConnection chan net.Conn

func (l oneConnection) Accept() (net.Conn, error) {
	if conn, isFirst := <-l; isFirst {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (oneConnection) Close() error   { return nil }
func (oneConnection) Addr() net.Addr { return &net.UnixAddr{} }

func (s streamer) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	const creationTimeout = remotecommand.DefaultStreamCreationTimeout
	if s.Container == "" {
		options, err := portforward.NewV4Options(request)
		if err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		portforward.ServePortForward(out, request, s, s.Pod, "", options, idleTimeout, creationTimeout, portforward.SupportedProtocols)
		return
	}
	options, err := remotecommand.NewOptions(request)
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	command := request.URL.Query()["command"]
	remotecommand.ServeExec(out, request, s, s.Pod, "", s.Container, command, options, idleTimeout, creationTimeout, remotecommand.SupportedStreamingProtocols)
}

// ExecInContainer implements [remotecommand.Executor].
func (s streamer) ExecInContainer(
	ctx context.Context, _, _, id string, args []string, in io.Reader, out, errOut io.WriteCloser, tty bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	if tty {
		return errors.New("racelab gives an exec no terminal")
	}
	var copying sync.WaitGroup
	var files stdio
	var failures [3]error
	files.in, failures[0] = pipeFrom(in)
	files.out, failures[1] = pipeTo(out, &copying)
	files.err, failures[2] = pipeTo(errOut, &copying)
	code, err := int32(0), errors.Join(failures[:]...)
	if err == nil {
		code, err = s.node.exec(ctx, nodeapi.Command{Container: id, Args: args}, files)
	}
	for _, file := range []*os.File{files.in, files.out, files.err} {
		_ = file.Close() // That of a nil file does nothing.
	}
	copying.Wait()
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("command terminated with exit code %d", code), Code: int(code)}
	}
	return err
}

func pipeFrom(source io.Reader) (*os.File, error) {
	if source == nil {
		return nil, nil
	}
	reader, writer, err := os.Pipe()
	if err == nil {
		go func() {
			defer writer.Close()
			_, _ = io.Copy(writer, source) // The command need not read it all.
		}()
	}
	return reader, err
}

func pipeTo(sink io.Writer, copying *sync.WaitGroup) (*os.File, error) {
	if sink == nil {
		return nil, nil
	}
	reader, writer, err := os.Pipe()
	if err == nil {
		copying.Go(func() {
			defer reader.Close()
			_, _ = io.Copy(sink, reader) // The client may have left.
		})
	}
	return writer, err
}

// PortForward implements [portforward.PortForwarder].
func (s streamer) PortForward(_ context.Context, id, _ string, port int32, stream io.ReadWriteCloser) error {
	p, err := s.node.pod(id)
	if err != nil {
		return err
	}
	var conn *net.TCPConn
	err = within(p.network, func() (err error) {
		conn, err = net.DialTCP("tcp4", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		return err
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(stream, conn)
	return err
}
