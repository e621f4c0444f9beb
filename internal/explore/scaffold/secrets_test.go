package scaffold

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheConfigRefersToSecretsAndStillHasTheirValues(t *testing.T) {
	g := NewWithT(t)
	warnings, c, _ := written(t, map[string]string{"config/default/all.yaml": `
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "MADEUP1${X}", pin: "471", KEY: /etc/MADEUP2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {DSN: "db://app:MADEUP1${X}@db", ENCODED: TUFERVVQMSR7WH0=}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec:
  template:
    spec:
      containers:
        - name: manager
          args: ["--pin=$(PIN)", "--login=app:MADEUP1${X}", "--as=${secret:a/b}"]
          env: [{name: PIN, valueFrom: {secretKeyRef: {name: db, key: pin}}}]
          envFrom: [{secretRef: {name: db}}, {configMapRef: {name: settings}}]
          volumeMounts: [{name: etc, mountPath: /etc}]
      volumes: [{name: etc, emptyDir: {}}]`})
	text, err := os.ReadFile(c.Path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(append(warnings, string(text))).To(HaveEach(Not(MatchRegexp(`MADEUP|TUFE|471\b`))))
	g.Expect(warnings).To(ContainElement(ContainSubstring("ENCODED was left out")))
	g.Expect(c.Operator.Command.Words[1:4]).To(Equal([]string{"--pin=471", "--login=app:MADEUP1$${X}", "--as=${secret:a/b}"}))
	g.Expect(c.Operator.Env).To(And(
		HaveKeyWithValue("password", BeEquivalentTo("MADEUP1$${X}")), HaveKeyWithValue("DSN", BeEquivalentTo("db://app:MADEUP1$${X}@db")),
		HaveKeyWithValue("KEY", BeEquivalentTo("${POD_FILES}/etc/MADEUP2"))))
}
