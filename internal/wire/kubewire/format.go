package kubewire

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

var (
	jsonFormat, _     = runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeJSON)
	protobufFormat, _ = runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)

	protobufSerializer = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
)

// formatOf returns the format that a Content-Type names, or that an Accept header names first.
func formatOf(header string) runtime.SerializerInfo {
	if strings.HasPrefix(header, runtime.ContentTypeProtobuf) {
		return protobufFormat
	}
	return jsonFormat
}

// EncodeStatus returns a status as the API server sends it for an Accept header.
func EncodeStatus(status metav1.Status, accept string) (contentType string, body []byte) {
	format := formatOf(accept)
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	body, _ = runtime.Encode(format.Serializer, &status) // Both formats can express any status.
	return format.MediaType, body
}
