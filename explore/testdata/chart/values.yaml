crds: {install: false}
template: "Hello, {}!"
verbs: [get, list, watch, create, update]
