package kubewire

import (
	"strconv"
	"strings"
)

// Service is a port of a Service. Port is 443 unless a webhook names another.
type Service struct {
	Name string
	Port int32
}

const ServicePrefix = "/racelab-service/"

// CutService returns the Service that a webhook's request is for, or the zero one, and the path that it has there.
func CutService(host, path string) (Service, string) {
	rest, hasPrefix := strings.CutPrefix(path, ServicePrefix)
	if parts := strings.SplitN(rest, "/", 3); hasPrefix && len(parts) == 3 {
		return Service{parts[0], portOf(parts[1])}, "/" + parts[2]
	}
	if name, port, _ := strings.Cut(host, ":"); strings.HasSuffix(name, ".svc") {
		name, _, _ = strings.Cut(name, ".")
		return Service{name, portOf(port)}, path
	}
	return Service{}, path
}

func portOf(text string) int32 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 443
	}
	return int32(port)
}
