package kubewire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/racelab/racelab/history"
)

// maxFrameBytes is client-go's own limit on one watch event.
const maxFrameBytes = 16 << 20

var errTooLarge = fmt.Errorf("a watch event is over the limit of %d bytes", maxFrameBytes)

// Event is one message of a watch.
type Event struct {
	// Frame is the message, ready to be sent on.
	Frame []byte
	// Records is empty for a bookmark or an error.
	Records []history.Record
	Added   bool
}

// StreamsList reports whether a watch starts with the present objects, and closes
// them with a bookmark.
func StreamsList(query url.Values) bool {
	return isSet(query, "sendInitialEvents") && isSet(query, "allowWatchBookmarks")
}

// Frames reads a watch's events. It uses the format's framer alone, because
// apimachinery's stream decoder does not give up the bytes that it decoded.
type Frames struct {
	format runtime.SerializerInfo
	// limit bounds an event, which the JSON framer would read to any length.
	limit  io.LimitedReader
	reader io.Reader
	chunk  []byte
}

// NewFrames reads a watch body of the given content type.
func NewFrames(body io.Reader, contentType string) *Frames {
	f := &Frames{format: formatOf(contentType), limit: io.LimitedReader{R: body}, chunk: make([]byte, 32<<10)}
	f.reader = f.format.StreamSerializer.NewFrameReader(io.NopCloser(&f.limit))
	return f
}

// Next returns the next event of a watch of the given kind.
func (f *Frames) Next(kind string) (Event, error) {
	f.limit.N = maxFrameBytes
	var message []byte
	for {
		n, err := f.reader.Read(f.chunk)
		message = append(message, f.chunk[:n]...)
		switch {
		case err == nil:
			return f.event(message, kind)
		case f.limit.N <= 0:
			return Event{}, errTooLarge
		case !errors.Is(err, io.ErrShortBuffer):
			return Event{}, err
		}
	}
}

func (f *Frames) event(message []byte, kind string) (Event, error) {
	var decoded metav1.WatchEvent
	if _, _, err := f.format.StreamSerializer.Decode(message, nil, &decoded); err != nil {
		return Event{}, err
	}
	frame, err := f.frame(message)
	event := eventOf(decoded, kind)
	event.Frame = frame
	return event, err
}

func eventOf(decoded metav1.WatchEvent, kind string) Event {
	change := watch.EventType(decoded.Type)
	if change != watch.Added && change != watch.Modified && change != watch.Deleted {
		return Event{}
	}
	record := Decode(decoded.Object.Raw).Record(kind)
	record.Deleted = change == watch.Deleted
	return Event{Records: []history.Record{record}, Added: change == watch.Added}
}

func (f *Frames) frame(message []byte) ([]byte, error) {
	if f.format.EncodesAsText {
		// The framer drops the newline, at which clients in other languages split the stream.
		return append(bytes.TrimSpace(message), '\n'), nil
	}
	var frame bytes.Buffer
	_, err := f.format.StreamSerializer.NewFrameWriter(&frame).Write(message)
	return frame.Bytes(), err
}

// Message returns a frame as one WebSocket message, which has no length in front.
func (f *Frames) Message(frame []byte) (message []byte, isText bool) {
	const lengthBytes = 4
	if f.format.EncodesAsText {
		return frame, true
	}
	return frame[lengthBytes:], false
}

// Expired returns the frame that tells a client to list again.
func (f *Frames) Expired() ([]byte, error) {
	_, status := EncodeStatus(apierrors.NewResourceExpired("too old resource version").ErrStatus, f.format.MediaType)
	message, err := runtime.Encode(f.format.StreamSerializer, &metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Raw: status}})
	if err != nil {
		return nil, err
	}
	return f.frame(message)
}
