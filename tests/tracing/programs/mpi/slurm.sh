#!/bin/sh
# slurm.sh PACKAGES FOLDER: a Slurm of two nodes, alpha and beta, on loopback. It makes FOLDER/ready
# and runs until it is killed. PACKAGES is what scripts/install-slurm unpacks.
#
# Start it as the first process of new pid, network, UTS and mount namespaces, so that nothing
# outlives it. Each node has a FOLDER/tmp of its own for TMPDIR, which the epilog empties.
set -eu
sbin=$1/usr/sbin
cd "$2"
mkdir state tmp alpha beta
ip link set lo up
# Without an address besides 127.0.0.1, glibc's AI_ADDRCONFIG finds none.
ip address add 127.0.0.2/8 dev lo
hostname alpha
printf '127.0.0.1 localhost alpha\n127.0.0.2 beta\n' >hosts
mount --bind hosts /etc/hosts

# On a disk, since a spool in memory would overflow to a folder that the epilog leaves.
node_setup='hostname "$0"; mkdir -m 1777 "$DISK/$0"; mount --bind "$DISK/$0" tmp; "$@"'
printf '#!/bin/sh\nPATH=/usr/bin:/bin rm -rf %s/tmp/*\n' "$PWD" >epilog
chmod +x epilog
: >plugstack.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
PluginDir=$LD_LIBRARY_PATH
PlugStackConfig=$PWD/plugstack.conf
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
TmpFS=$PWD/tmp
MailProg=/bin/true
Epilog=$PWD/epilog
NodeName=alpha Port=6818 CPUs=16
NodeName=beta Port=6819 CPUs=16
PartitionName=all Nodes=ALL Default=YES
END

"$sbin/mungekey" --create --keyfile=munge.key
"$sbin/munged" --force --key-file=munge.key --socket="$PWD/munge.socket" --pid-file=munge.pid \
    --seed-file=munge.seed --log-file=munge.log
"$sbin/slurmctld-wlm" -D -c 2>slurmctld.log &
until scontrol ping >/dev/null 2>&1; do sleep 0.05; done
for node in alpha beta; do
    unshare --uts --pid --fork --mount-proc sh -ec "$node_setup" $node \
        "$sbin/slurmd-wlm" -D -c -d "$sbin/slurmstepd-wlm" 2>$node.log &
done
until [ "$(sinfo --noheader --states=idle --format=%D)" = 2 ]; do sleep 0.05; done
: >ready
wait
