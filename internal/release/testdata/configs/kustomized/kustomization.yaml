namePrefix: demo-
resources: [account.yaml]
