#!/usr/bin/env bash
# hosts.sh COUNT COMMAND...: runs a rank of COMMAND on each of COUNT hosts, named host1 and so on.
# The hosts are namespaces on a network of their own, which reaches nothing else. All share the
# working directory, except that each sees its own folder hostN as "local".
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
self=$(realpath "$0")

case $1 in
  host*) # mpirun calls this in place of ssh.
    host=$1
    shift
    exec unshare --mount --uts ip netns exec "$host" sh -c \
      "hostname $host && mount --bind $host local && $*"
    ;;
  inside) shift ;;
  *) exec unshare --user --map-root-user --net --mount --uts "$self" inside "$@" ;;
esac

count=$1
shift
hostname head
mount -t tmpfs none /run
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.254/24 dev switch
ip link set switch up
hosts=()
for ((n = 1; n <= count; n++)); do
  hosts+=("host$n")
  mkdir -p "host$n" local
  ip netns add "host$n"
  ip link add "port$n" type veth peer name eth0 netns "host$n"
  ip link set "port$n" master switch up
  ip -n "host$n" address add "10.0.0.$n/24" dev eth0
  ip -n "host$n" link set eth0 up
  ip -n "host$n" link set lo up
done
[[ $# -gt 0 ]] || exit 0

IFS=,
exec mpirun --allow-run-as-root --bind-to none --host "${hosts[*]}" -n "$count" \
  --mca plm_rsh_agent "$self" --mca plm_rsh_no_tree_spawn 1 --mca if_base_do_not_resolve 1 \
  --mca pml ob1 --mca btl self,tcp --mca odls_base_sigkill_timeout 0 --mca rtc ^hwloc \
  --mca orte_tmpdir_base /run "$@"
