#!/bin/sh
# Stands in for ssh between the hosts of two_hosts.sh.
while [ "${1#-}" != "$1" ]; do shift; done
host=$1
shift
[ "$host" = 10.77.0.2 ] || exec sh -c "$*"
exec nsenter --target "$BETA" --net --uts --mount sh -c "$*"
