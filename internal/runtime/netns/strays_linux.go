package netns

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// strays counts the calls in the namespace that ever found no route, and the datagrams for
// a closed port, which is how a query to a resolver on loopback ends. With the pods' resolver, such a datagram is only a late answer.
func (k *keeper) strays() (total int) {
	table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/snmp", k.cmd.Process.Pid)) // Without it, none is counted.
	// Each line of names is followed by a line of counts.
	for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(table)), "\n"), 2) {
		counts := strings.Fields(pair[len(pair)-1])
		for i, name := range strings.Fields(pair[0]) {
			if (name == "OutNoRoutes" || name == "NoPorts" && !k.isJoined) && i < len(counts) {
				n, _ := strconv.Atoi(counts[i])
				total += n
			}
		}
	}
	return total
}
