package state

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// quantity bounds the digits, since parsing takes as long as the exponent is large.
var quantity = regexp.MustCompile(`^[+-]?\d{0,19}\.?\d{1,9}(?:[KMGTPE]i|[numkMGTPE]|[eE][+-]?\d)?$`)

// canonicalQuantity gives equal quantities one spelling, and any other text "". Unless the
// field is known to hold one, only a unit such as Gi shows that it does: "1.10" may be a version.
func canonicalQuantity(value string, isKnown bool) string {
	if !isKnown && !strings.HasSuffix(value, "i") || !quantity.MatchString(value) {
		return ""
	}
	parsed, err := resource.ParseQuantity(value)
	if err != nil {
		return ""
	}
	spelling := resource.NewDecimalQuantity(*parsed.AsDec(), resource.DecimalSI).String()
	if binary := resource.NewDecimalQuantity(*parsed.AsDec(), resource.BinarySI).String(); len(binary) < len(spelling) {
		spelling = binary
	}
	return spelling
}
