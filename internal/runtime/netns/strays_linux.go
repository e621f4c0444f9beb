package netns

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// hasStrayed reports whether the namespace has ever seen a call that found no route, or
// a datagram for a closed port, which is how a query to a resolver on loopback ends.
func (k *keeper) hasStrayed() bool {
	table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/snmp", k.cmd.Process.Pid)) // It serves only for a hint.
	// Each line of names is followed by a line of counts.
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(table)), "\n"), 2) {
		counts := strings.Fields(pair[len(pair)-1])
		for i, name := range strings.Fields(pair[0]) {
			if (name == "OutNoRoutes" || name == "NoPorts") && i < len(counts) && counts[i] != "0" {
				return true
			}
		}
	}
	return false
}
