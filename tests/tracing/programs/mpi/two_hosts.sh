#!/bin/sh
# Runs a command on the host alpha (10.77.0.1), whose only link leads to beta (10.77.0.2).
# Start it in new user, network, UTS and mount namespaces. UCX looks for links in /sys.
set -eu
hostname alpha
mount -t sysfs sysfs /sys
ip link set lo up
unshare --net --uts --mount sleep 180 >/dev/null 2>&1 &
export BETA=$!
trap 'kill $BETA' EXIT
until [ "$(cat /proc/$BETA/comm)" = sleep ]; do sleep 0.01; done

ip link add wire type veth peer name wire netns $BETA
ip address add 10.77.0.1/24 dev wire
ip link set wire up
nsenter --target $BETA --net --uts --mount sh -ec '
    hostname beta
    mount -t sysfs sysfs /sys
    ip link set lo up
    ip address add 10.77.0.2/24 dev wire
    ip link set wire up'
for host in $$ $BETA; do
    until nsenter --target "$host" --net ip link show wire | grep -q 'state UP'; do sleep 0.01; done
done
"$@"
