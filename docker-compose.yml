# Real servers and the reference operators, for experiments by hand: see docs/compose.md.
#
# Start it with `make up`. That builds the images, which no registry has, and
# sets the RACELAB_COMPOSE_ variables. Every connection crosses a toxiproxy link
# of its own; internal/compose/links.json lists them.

x-service: &service
  networks: [lab]
  user: ${RACELAB_COMPOSE_USER:-65534}
  cap_drop: [ALL]
  labels: &labels ["${RACELAB_COMPOSE_LABEL:-racelab.compose=by-hand}"]
  volumes:
    - &shared ${RACELAB_COMPOSE_DIR:-./.compose}/shared:/shared:ro

x-health: &health
  interval: 2s
  timeout: 5s
  retries: 5
  start_period: 3m

x-etcd: &etcd
  <<: *service
  image: ${RACELAB_COMPOSE_ETCD:-racelab.invalid/run-make-up}
  command:
    - /etcd
    - --data-dir=/tmp/data
    - --listen-client-urls=http://0.0.0.0:2379
    - --listen-peer-urls=http://0.0.0.0:2380
    # These URLs are never dialled: the router picks a link by their ports.
    - --initial-cluster=m0=http://0.0.0.0:1,m1=http://0.0.0.0:2,m2=http://0.0.0.0:3
    - --log-level=warn
  healthcheck:
    <<: *health
    test: [CMD, /shared/nettool, probe, "http://127.0.0.1:2379/health"]

x-operator-health: &operator-health
  <<: *health
  test: [CMD, /shared/nettool, probe, "http://127.0.0.1:8080/ready"]

x-unit: &unit
  <<: *service
  image: ${RACELAB_COMPOSE_ROLLING:-racelab.invalid/run-make-up}

services:
  toxiproxy:
    <<: *service
    image: ${RACELAB_COMPOSE_TOXIPROXY:-racelab.invalid/run-make-up}
    command: [/toxiproxy, -host, 0.0.0.0, -config, /shared/links.json]
    environment: {LOG_LEVEL: error}
    networks: [lab, door]
    ports:
      - 127.0.0.1:${TOXIPROXY_PORT:-8474}:8474
      - 127.0.0.1:${M0_PORT:-23790}:23790
      - 127.0.0.1:${M1_PORT:-23791}:23791
      - 127.0.0.1:${M2_PORT:-23792}:23792
      - 127.0.0.1:${POSTGRES_PORT:-15432}:15432
      - 127.0.0.1:${APISERVER_PORT:-16443}:16443
      - 127.0.0.1:${ALLOCATOR_PORT:-18080}:18080
      - 127.0.0.1:${OFFLOAD_PORT:-18081}:18081
    healthcheck:
      <<: *health
      test: [CMD, /shared/nettool, probe, "http://127.0.0.1:8474/version"]

  router:
    <<: *service
    image: ${RACELAB_COMPOSE_NETTOOL:-racelab.invalid/run-make-up}
    command: [/nettool, route]
    healthcheck:
      <<: *health
      test: [CMD, /nettool, probe, "tcp://127.0.0.1:1082"]

  m0:
    <<: *etcd
    environment:
      ETCD_NAME: m0
      ETCD_ADVERTISE_CLIENT_URLS: http://toxiproxy:23790
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://0.0.0.0:1
      HTTP_PROXY: socks5://router:1080
      NO_PROXY: localhost
  m1:
    <<: *etcd
    environment:
      ETCD_NAME: m1
      ETCD_ADVERTISE_CLIENT_URLS: http://toxiproxy:23791
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://0.0.0.0:2
      HTTP_PROXY: socks5://router:1081
      NO_PROXY: localhost
  m2:
    <<: *etcd
    environment:
      ETCD_NAME: m2
      ETCD_ADVERTISE_CLIENT_URLS: http://toxiproxy:23792
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://0.0.0.0:3
      HTTP_PROXY: socks5://router:1082
      NO_PROXY: localhost

  postgres:
    <<: *service
    image: ${RACELAB_COMPOSE_POSTGRES:-racelab.invalid/run-make-up}
    user: ${RACELAB_COMPOSE_POSTGRES_USER:-65534}
    command: ["${RACELAB_COMPOSE_POSTGRES_COMMAND:-postgres}", -h, 0.0.0.0, -p, "5432"]
    environment:
      PGDATA: /postgres/data
      POSTGRES_PASSWORD: ${RACELAB_COMPOSE_PASSWORD:-}
    tmpfs: ["/var/run/postgresql:mode=1777"]
    volumes:
      - *shared
      - ${RACELAB_COMPOSE_DIR:-./.compose}/postgres:/postgres
    healthcheck:
      <<: *health
      test: [CMD, /shared/nettool, probe, "postgres://127.0.0.1:5432"]

  apiserver:
    <<: *service
    image: ${RACELAB_COMPOSE_KUBE_APISERVER:-racelab.invalid/run-make-up}
    depends_on:
      m0: {condition: service_healthy}
    command:
      - /kube-apiserver
      - --etcd-servers=http://toxiproxy:24000
      - --advertise-address=127.0.0.1
      - --endpoint-reconciler-type=none
      - --tls-cert-file=/credentials/tls.crt
      - --tls-private-key-file=/credentials/tls.key
      - --token-auth-file=/credentials/tokens.csv
      # RBAC lets the health check, which has no token, read /readyz and nothing else of note.
      - --authorization-mode=RBAC
      - --service-account-key-file=/credentials/tls.key
      - --service-account-signing-key-file=/credentials/tls.key
      - --service-account-issuer=https://racelab.invalid
      # Service addresses are made up, so they must lead nowhere.
      - --service-cluster-ip-range=127.96.0.0/16
      - --disable-admission-plugins=ServiceAccount
    volumes:
      - *shared
      - ${RACELAB_COMPOSE_DIR:-./.compose}/apiserver:/credentials:ro
    healthcheck:
      <<: *health
      test: [CMD, /shared/nettool, probe, "https://127.0.0.1:6443/readyz"]

  allocator:
    <<: *service
    image: ${RACELAB_COMPOSE_ALLOCATOR:-racelab.invalid/run-make-up}
    command:
      - /allocator
      - --subject=${ALLOCATOR_SUBJECT:-map-cas}
      - --listen=:8080
      - --etcd=toxiproxy:24001
      - --repair=ips
      - --list-etcd=toxiproxy:24002
      - --interval=1s
    healthcheck: *operator-health

  offload:
    <<: *service
    image: ${RACELAB_COMPOSE_OFFLOAD:-racelab.invalid/run-make-up}
    command: [/offload, "--subject=${OFFLOAD_SUBJECT:-pointer-reapply}", "--listen=:8080", --collect, --interval=5s]
    environment:
      KUBECONFIG: /shared/offload.kubeconfig
      DATABASE_URL: postgres://postgres:${RACELAB_COMPOSE_PASSWORD:-}@toxiproxy:24004/postgres?sslmode=disable
    healthcheck: *operator-health

  scale:
    <<: *service
    image: ${RACELAB_COMPOSE_SCALE:-racelab.invalid/run-make-up}
    command: [/scale, "--subject=${SCALE_SUBJECT:-restore-old}"]
    environment:
      KUBECONFIG: /shared/scale.kubeconfig

  unit-0:
    <<: *unit
    command: [/rolling, "--subject=${ROLLING_SUBJECT:-inline-emit}", --unit=unit-0, "--etcd=toxiproxy:24010"]
  unit-1:
    <<: *unit
    command: [/rolling, "--subject=${ROLLING_SUBJECT:-inline-emit}", --unit=unit-1, "--etcd=toxiproxy:24011"]
  unit-2:
    <<: *unit
    command: [/rolling, "--subject=${ROLLING_SUBJECT:-inline-emit}", --unit=unit-2, "--etcd=toxiproxy:24012"]

networks:
  # It has no route out.
  lab:
    internal: true
    labels: *labels
  # An internal network cannot publish a port, so toxiproxy alone is on this one too.
  door:
    labels: *labels
