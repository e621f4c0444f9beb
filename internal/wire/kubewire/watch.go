package kubewire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/racelab/racelab/history"
)

// maxFrameBytes is client-go's own limit on one watch event.
const maxFrameBytes = 16 << 20

// Frames reads a watch's events, and keeps each as the bytes that were sent.
type Frames struct {
	reader   *bufio.Reader
	protobuf bool
}

// NewFrames reads a watch body of the given content type.
func NewFrames(body io.Reader, contentType string) *Frames {
	return &Frames{reader: bufio.NewReader(body), protobuf: strings.HasPrefix(contentType, runtime.ContentTypeProtobuf)}
}

// Next returns the next frame, with the record that it carries. A bookmark or
// an error carries none.
func (f *Frames) Next(kind string) (frame []byte, records []history.Record, err error) {
	var event metav1.WatchEvent
	if f.protobuf {
		if frame, err = f.nextSized(); err == nil {
			err = event.Unmarshal(frame[4:])
		}
	} else {
		frame, err = f.nextJSON(&event)
	}
	if err != nil {
		return nil, nil, err
	}
	switch change := watch.EventType(event.Type); change {
	case watch.Added, watch.Modified, watch.Deleted:
		record := Decode(event.Object.Raw).Record(kind)
		record.Deleted = change == watch.Deleted
		return frame, []history.Record{record}, nil
	default:
		return frame, nil, nil
	}
}

func (f *Frames) nextSized() ([]byte, error) {
	head, err := f.reader.Peek(4)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head)
	if size > maxFrameBytes {
		return nil, fmt.Errorf("a watch event of %d bytes is over the limit of %d", size, maxFrameBytes)
	}
	frame := make([]byte, 4+size)
	_, err = io.ReadFull(f.reader, frame)
	return frame, err
}

// nextJSON reads whole lines until they make an event. That is one line, unless
// the client asked for pretty output.
func (f *Frames) nextJSON(event *metav1.WatchEvent) ([]byte, error) {
	var frame []byte
	for len(frame) <= maxFrameBytes {
		part, err := f.reader.ReadSlice('\n')
		frame = append(frame, part...)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if err == nil && strings.HasSuffix(string(frame[max(0, len(frame)-2):]), "}\n") && json.Unmarshal(frame, event) == nil {
			return frame, nil
		}
	}
	return nil, fmt.Errorf("a watch event is over the limit of %d bytes", maxFrameBytes)
}

// Expired returns the frame that tells a client to list again.
func (f *Frames) Expired() ([]byte, error) {
	status := Status(http.StatusGone, metav1.StatusReasonExpired, "too old resource version")
	if !f.protobuf {
		frame, err := json.Marshal(metav1.WatchEvent{Type: string(watch.Error), Object: runtime.RawExtension{Object: status}})
		return append(frame, '\n'), err
	}
	raw, err := status.Marshal()
	if err != nil {
		return nil, err
	}
	envelope, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "Status"}, Raw: raw}).Marshal()
	if err != nil {
		return nil, err
	}
	object := runtime.RawExtension{Raw: append([]byte(protobufMagic), envelope...)}
	event, err := (&metav1.WatchEvent{Type: string(watch.Error), Object: object}).Marshal()
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...), err
}

// Status returns a failure as the API server words it.
func Status(code int32, reason metav1.StatusReason, message string) *metav1.Status {
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	}
}
