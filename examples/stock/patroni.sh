#!/bin/sh
# patroni.sh run         runs one node, with its data in $HOME
# patroni.sh put VALUE   stores a value in the primary
# patroni.sh list        prints the values
set -eu
if [ "$1" != run ]; then
  export PGCONNECT_TIMEOUT=5
  # etcd has each node's address. libpq then picks the one that takes writes.
  range='{"key": "'$(printf /service/demo/members/ | base64)'", "range_end": "'$(printf /service/demo/members0 | base64)'", "serializable": true}'
  nodes=$(for member in $(echo "$ETCD_ENDPOINTS" | tr , ' '); do curl -fsS -m 5 -d "$range" "http://$member/v3/kv/range" && break; done |
    grep -o '"value": *"[^"]*' | cut -d'"' -f4 | while read -r value; do echo "$value" | base64 -d | grep -o 'postgres://[^/]*' | cut -d/ -f3; done | paste -sd,)
  [ -n "$nodes" ] || exit 69
  primary="postgres://postgres@$nodes/postgres?target_session_attrs=read-write"
  if [ "$1" = list ]; then exec psql -XAt "$primary" -c 'TABLE data'; fi
  echo "CREATE TABLE IF NOT EXISTS data (value text); INSERT INTO data VALUES (:'value')" | psql -Xq -v ON_ERROR_STOP=1 -v value="$2" "$primary"
  exit
fi

cat >"$HOME/patroni.yaml" <<EOF
scope: demo
name: $NAME
restapi: {listen: "127.0.0.1:$API_PORT", connect_address: "127.0.0.1:$API_PORT"}
etcd3: {hosts: "$ETCD"}
# By default it would arm this machine's /dev/watchdog.
watchdog: {mode: "off"}
bootstrap:
  dcs: {ttl: 10, loop_wait: 1, retry_timeout: 4, synchronous_mode: true, postgresql: {use_pg_rewind: true}}
  initdb: [no-sync, no-locale, {auth: trust}]
postgresql:
  listen: 127.0.0.1:$DATABASE_PORT
  connect_address: 127.0.0.1:$DATABASE_PORT
  data_dir: $HOME/data
  bin_dir: $(ls -d /usr/lib/postgresql/*/bin | tail -n 1)
  authentication: {superuser: {username: postgres}, replication: {username: postgres}}
  basebackup: [no-sync, {checkpoint: fast}]
  parameters: {unix_socket_directories: "", fsync: "off", dynamic_shared_memory_type: mmap}
EOF
# Postgres refuses to run as root, which a program is in a plan's namespace.
exec unshare --map-user=65534 --map-group=65534 patroni "$HOME/patroni.yaml"
