package check_test

import "fmt"

// serve starts a pod of the Cache demo.
func (r *run) serve(name, address string) {
	r.Put(operator, "Pod "+name, fmt.Sprintf(`metadata: {ownerReferences: [{kind: Cache, name: demo}]}, spec: {restartPolicy: Always}, `+
		`status: {phase: Running, podIP: %s, conditions: [{type: Ready, status: "True"}]}`, address))
}

// losePod has a Ready Cache with two pods, whose addresses are in a ConfigMap, and evicts one.
func (r *run) losePod() {
	r.Step()
	r.Put(user, "Cache demo", "status: {phase: Ready}")
	r.serve("demo-0", "198.18.0.2")
	r.serve("demo-1", "198.18.0.23")
	r.Put(operator, "ConfigMap peers", `data: {peers: "198.18.0.2 198.18.0.23"}`)
	r.told.Disrupted = r.Position()
	r.Fault("pod-disruption", 0)
	r.Delete(cluster, "Pod demo-0")
}

func (r *run) replacePod(peers string) {
	r.serve("demo-2", "198.18.0.4")
	r.Put(operator, "ConfigMap peers", fmt.Sprintf(`data: {peers: %q}`, peers))
}

var survivesPodsTwins = []twins{
	{name: "a pod of another name takes its place", warns: "No Ready pod takes the place of Pod demo-0", write: func(r *run) {
		if r.losePod(); !r.flawed {
			r.replacePod("198.18.0.4 198.18.0.23")
		}
	}},
	{name: "it gives up and says so", warns: "1 are Ready, of 2", write: func(r *run) {
		r.losePod()
		r.PutStatus(operator, "Cache demo", "status: {phase: "+either(r, "Failed", "Degraded")+"}")
	}},
	{name: "it turns Ready again", warns: "Cache demo does not say Ready again", write: func(r *run) {
		r.losePod()
		r.replacePod("198.18.0.4 198.18.0.23")
		r.PutStatus(operator, "Cache demo", "status: {failovers: 1, phase: "+either(r, "Ready", "Degraded")+"}")
	}},
	{name: "it keeps a log of addresses", warns: "data.peers of ConfigMap peers still has the address", write: func(r *run) {
		r.losePod()
		r.replacePod("198.18.0.2 198.18.0.23" + either(r, " 198.18.0.4", ""))
	}},
}
