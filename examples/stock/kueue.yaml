# Kueue 0.17.0.
operator:
  deployment: controller-manager
  command: [./bin/manager]
  # A leader and a standby.
  replicas: 2
  files:
    # Its own certificates are off, since it would put their CA into the webhooks. The lease
    # is shortened from 15 s. The rest is left at Jobs alone, for a quicker start.
    - path: /controller_manager_config.yaml
      text: |
        --- {apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, internalCertManagement: {enable: false},
         leaderElection: {leaderElect: true, leaseDuration: 5s, renewDeadline: 4s, retryPeriod: 1s},
         integrations: {frameworks: [batch/job]}, featureGates: {VisibilityOnDemand: false}}
    # It wants these unless it makes its own certificates.
    - {path: /tmp/k8s-webhook-server/serving-certs, certificate: true}
    - {path: /etc/kueue/metrics/certs, certificate: true}
manifests: [config/default]
cluster:
  controllers: [deployment, statefulset, job]
workloads:
  # Kueue leaves the Jobs of its own namespace alone.
  - name: quota
    steps:
      - apply:
          - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: plain}}
          - apiVersion: kueue.x-k8s.io/v1beta2
            kind: ClusterQueue
            metadata: {name: pool}
            spec:
              namespaceSelector: {}
              resourceGroups: [{coveredResources: [cpu], flavors: [{name: plain, resources: [{name: cpu, nominalQuota: 1}]}]}]
          - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: team, namespace: team}, spec: {clusterQueue: pool}}
      - apply:
          apiVersion: batch/v1
          kind: Job
          metadata: {name: first, namespace: team, labels: &queued {kueue.x-k8s.io/queue-name: team}}
          spec: &allOfTheQuota
            template:
              spec:
                restartPolicy: Never
                containers: [{name: main, image: worker, resources: {requests: {cpu: 1}}}]
      - delete: {apiVersion: batch/v1, kind: Job, name: first, namespace: team}
      - apply: {apiVersion: batch/v1, kind: Job, metadata: {name: second, namespace: team, labels: *queued}, spec: *allOfTheQuota}
      # With this step, no Job ends by itself and so gives its quota back.
      - finish: {}
