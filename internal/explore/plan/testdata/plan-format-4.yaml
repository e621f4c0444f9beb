format: 4
workload: app
partial: true
foreign: true
situation: {name: restore, step: 2, object: {apiVersion: example.com/v1, kind: Cache, name: demo}, edit: children-first}
faults:
  - {pattern: crash, step: 2, call: {store: kubernetes, verb: update, kind: secrets, name: demo, occurrence: 1}}
steps:
  - apply: [{apiVersion: example.com/v1, kind: Cache, metadata: {name: demo}}]
  - restore: {apiVersion: example.com/v1, kind: Cache, name: demo, order: children-first}
