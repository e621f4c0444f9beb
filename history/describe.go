package history

import (
	"cmp"
	"fmt"
	"strings"
)

// String describes the call in a few words, such as "repair: list /services/ at m2".
func (c Call) String() string {
	target := c.Key
	if c.Subresource != "" {
		target += "/" + c.Subresource
	}
	if len(c.Writes) > 1 {
		keys := make([]string, len(c.Writes))
		for i, write := range c.Writes {
			keys[i] = write.Key
		}
		target = strings.Join(keys, " and ")
	}
	return fmt.Sprintf("%s: %s at %s", c.Client, strings.TrimSpace(c.Verb+" "+cmp.Or(target, c.Kind)), c.Server)
}
