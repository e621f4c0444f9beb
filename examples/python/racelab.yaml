# An operator in Python. Debian's python3-kubernetes is for /usr/bin/python3.
operator:
  command: [/usr/bin/python3, greeter.py, "${POD_FILES}/etc/greeter/template"]
  serviceAccount: greeter
  files: [{path: /etc/greeter, configMap: settings}]
  env: {BUG: none}
manifests: [manifests]
workloads:
  - name: greet
    steps:
      - apply: {apiVersion: demo.racelab.example/v1, kind: Greeting, metadata: {name: demo}, spec: {to: Ada}}
      - patch: {apiVersion: demo.racelab.example/v1, kind: Greeting, name: demo, merge: {spec: {to: Grace}}}
      - delete: {apiVersion: demo.racelab.example/v1, kind: Greeting, name: demo}
