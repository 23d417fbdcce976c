#!/usr/bin/env bash
# enter.sh ROOST STEPS: the shell in which one page of the manual runs.
#
# It has namespaces of its own. Its network is only loopback, so a page can use real names and ports, and can reach
# nothing else. It is process 1, so all that a page starts ends with it. For each name on its input, it runs
# STEPS/NAME.sh into STEPS/NAME.out, and prints the exit status.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

if [ $$ != 1 ]; then
  # Whoever runs the test is the same ordinary user inside, because PostgreSQL refuses root.
  exec setpriv --pdeathsig=KILL unshare --user --map-user=1000 --map-group=1000 --keep-caps \
    --net --mount --uts --ipc --pid --fork --kill-child bash "$0" "$@"
fi

steps=$2
sandbox=$steps/sandbox
cp -r "$(dirname "$0")" "$sandbox"
mkdir -p "$steps"/{bin,log,etc/{roost,ssl/certs}}
cp -r "$(dirname "$0")/../../../../deploy" "$steps"

touch "$steps/bin/roost"
mount --bind "$1" "$steps/bin/roost"
# The small program runs the same code, and cargo does not build it for this test.
cat >"$steps/bin/roost-agent" <<'END'
#!/bin/sh
case $1 in failover | leave) exec roost "$@" ;; *) exec roost agent "$@" ;; esac
END
chmod +x "$steps/bin/roost-agent"

for kept in alternatives ld.so.cache protocols services ssl/openssl.cnf; do
  [ ! -e "/etc/$kept" ] || cp -a "/etc/$kept" "$steps/etc/$kept"
done
cp "$sandbox/hosts" "$steps/etc"
echo 'roost:x:1000:1000::/srv:/bin/bash' >"$steps/etc/passwd"
echo 'roost:x:1000:' >"$steps/etc/group"
echo 'hosts: files' >"$steps/etc/nsswitch.conf"
printf %064d 0 >"$steps/etc/secret"
mount --bind "$steps/etc" /etc
for private in /run /srv /var; do mount -t tmpfs tmpfs $private; done
mkdir -p /var/{backups,lib/roost,lib/roost-agent,log,tmp}
mount --bind "$steps/log" /var/log
# A container that masks parts of /proc forbids this. Only ps and pkill need it.
mount -t proc proc /proc 2>/dev/null || true
ip link set dev lo up
hostname web-01

programs=(/usr/lib/postgresql/*/bin)
export HOME=/srv USER=roost LANG=C.UTF-8 PATH=$steps/bin:${PG_BIN:-${programs[-1]}}:$PATH
cd
ln -s "$steps/deploy" deploy
printf '%s\n' silent show-error fail-with-body >.curlrc
source "$sandbox/fixtures.sh"

set +eu
while read -r step; do
  source "$steps/$step.sh" >"$steps/$step.out" 2>&1 </dev/null
  echo $?
done
