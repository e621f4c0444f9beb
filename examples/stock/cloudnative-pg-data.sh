#!/bin/sh
# The commands of the key data for a CloudNativePG cluster: CLUSTER put VALUE, or CLUSTER list.
set -u
export PGCONNECT_TIMEOUT=3

# A cluster that is made anew has another password, so a failure drops the one that is kept.
[ -s "$HOME/uri" ] || kubectl get secret "$1-app" --output 'go-template={{.data.uri | base64decode}}' >"$HOME/uri"
case $2 in
put) sql="CREATE TABLE IF NOT EXISTS data (value text); INSERT INTO data VALUES ('$3')" ;;
list) sql="SELECT value FROM data" ;;
esac
psql --quiet --no-align --tuples-only --dbname "$(cat "$HOME/uri")" --command "$sql" && exit
rm "$HOME/uri"
sleep 1
exit 1
