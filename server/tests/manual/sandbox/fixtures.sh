# What a page can start from, with `<!-- fixture: NAME ... -->`, and the helpers for its `<!-- run: ... -->`.

# These shorten the waits that only make a move gentle.
export ROOST_STEADY=1s ROOST_MOVE_WAVE=200ms

# address HOST
address() { awk -v host="$1" '{ for (i = 2; i <= NF; i++) if ($i == host) print $1 }' /etc/hosts; }

# await COMMAND...: repeats it until it succeeds. The harness ends a wait that is in vain.
await() { until "$@" >/var/log/await.log 2>&1; do sleep 0.1; done; }

# spawn NAME COMMAND...: runs it in the background, with its output in /var/log/NAME.log.
spawn() {
  "${@:2}" >>"/var/log/$1.log" 2>&1 &
  echo $! >"/run/$1.pid"
  disown
}

# Each takes the name of something that was spawned.
crash() { signal KILL "$1" && await has_ended "$1"; }
stop() { signal TERM "$1" && await has_ended "$1"; }
freeze() { signal STOP "$1"; }
resume() { signal CONT "$1"; }
signal() { kill "-$1" "$(<"/run/$2.pid")"; }
has_ended() { ! signal 0 "$1"; }

# start_server NAME FLAG...: a server at NAME.example.com, in the group that begins its name.
start_server() {
  spawn "$1" roost server --name "$1" --group "${1%-*}" --address "$1.example.com" --bind "$(address "$1")" \
    --secure-port 7443 --console-host roost.example.com "${@:2}"
  await curl "http://$1.example.com:7080/livez"
}

# start_agent NAME FLAG...
start_agent() { spawn "$1" roost agent --name "$1" --data-dir "/var/lib/roost-agent/$1" "${@:2}"; }

# sign_up NAME: the user opens a one-time link and chooses a password, which begins a session.
sign_up() {
  local link
  link=$(roost user link --name "$1" --role operator) || return
  curl --user-agent 'Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0' \
    --json "{\"name\": \"$1\", \"password\": \"a long password\"}" "$ROOST_SERVER/api/v1/invitations/${link##*/}"
}

# Gives the shell a new admin token, and revokes the tokens that name a retired authority.
replace_tokens() {
  roost authority >>/etc/ssl/certs/ca-certificates.crt || return
  ROOST_TOKEN=$(roost token create --role admin --name new-admin) || return
  await roost tokens
  local id
  for id in $(roost authority-rotation tokens | awk 'NR > 1 { print $1 }'); do
    curl -X DELETE -H "Authorization: Bearer $ROOST_TOKEN" "$ROOST_SERVER/api/v1/tokens/$id" || return
  done
}

# has_agents COUNT: whether so many agents are on their primary.
has_agents() { [ "$(roost agents --json | grep -o '"state": *"home"' | wc -l)" = "$1" ]; }

# An empty database at $DATABASE_URL. The role roost may make more.
fixture_postgres() {
  initdb --auth=trust --encoding=UTF8 --no-locale --no-sync --wal-segsize=1 /var/lib/postgresql >/dev/null || return
  start_postgres
  export PGHOST=db.example.com DATABASE_URL=postgres://roost@db.example.com/roost
  createdb roost
}

start_postgres() {
  spawn postgres postgres -D /var/lib/postgresql -h db.example.com -k '' --fsync=off --shared_buffers=16MB \
    --dynamic_shared_memory_type=mmap
  await pg_isready --host db.example.com
}

# east-1 (the master), east-2 and west-1 with TLS, on PostgreSQL if that fixture came first. Commands run as an admin.
fixture_servers() {
  export ROOST_DATABASE_URL=${DATABASE_URL:-sqlite:///var/lib/roost/roost.db}
  local name
  for name in east-1 east-2 west-1; do start_server $name; done
  roost authority >>/etc/ssl/certs/ca-certificates.crt || return
  ROOST_TOKEN=$(roost token create --role admin --name admin) || return
  export ROOST_TOKEN ROOST_SERVER=https://east-1.example.com:7443
}

# Those servers, with web-01 to web-04 in east (role=web), and db-01 and db-02 in west (role=db).
fixture_cloud() {
  fixture_servers || return
  local east west name
  east=$(roost token create --role agent --name east --group east) || return
  west=$(roost token create --role agent --name west --group west) || return
  for name in web-0{1..4}; do start_agent "$name" --token "$east" --label role=web; done
  for name in db-0{1,2}; do start_agent "$name" --token "$west" --label role=db; done
  await has_agents 6
}

# The demo, at http://127.0.0.1:7080.
fixture_demo() {
  spawn demo roost demo
  await grep 'Roost is running' /var/log/demo.log
}

# nats://nats.example.com:4222
fixture_nats() {
  spawn nats nats-server --addr "$(address nats)"
  await grep 'Server is ready' /var/log/nats.log
}

# http://alertmanager.example.com:9093
fixture_alertmanager() {
  echo '{route: {receiver: none}, receivers: [{name: none}]}' >/etc/alertmanager.yml
  spawn alertmanager prometheus-alertmanager --config.file=/etc/alertmanager.yml --storage.path=/var/lib/alertmanager \
    --web.listen-address="$(address alertmanager):9093" --cluster.listen-address=
  await curl http://alertmanager.example.com:9093/-/ready
}

# web.py, at https://id.example.com, hooks.example.com, shop.example.com and pagerduty.example.com.
fixture_web() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example.com \
    -addext 'subjectAltName=DNS:*.example.com' -addext basicConstraints=critical,CA:FALSE \
    -keyout /etc/ssl/web.key -out /etc/ssl/web.pem 2>/dev/null || return
  cat /etc/ssl/web.pem >>/etc/ssl/certs/ca-certificates.crt
  spawn web /usr/bin/python3 -u "$sandbox/web.py" "$(address id.example.com)"
  await curl https://id.example.com
}
