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

# The three servers of the fixture `servers`.
start_servers() { start_server east-1 && start_server east-2 && start_server west-1; }
stop_servers() { stop west-1 && stop east-2 && stop east-1; }

# start_installed NAME...: runs each server as the shipped unit would, from east-1's /etc/roost/server.toml.
start_installed() {
  local name
  for name; do
    sed "s/east-1/$name/; s/\"east\"/\"${name%-*}\"/; s/$(address east-1)/$(address "$name")/" /etc/roost/server.toml >"/run/$name.toml"
    spawn "$name" roost server --config "/run/$name.toml" --data-dir /var/lib/roost
    await grep 'serves at' "/var/log/$name.log"
  done
}

# Puts an `ssh HOST ...` on the path that restarts the fixture's server on that host, whatever it is asked to run.
fake_ssh() {
  { echo '#!/usr/bin/env bash'; declare -f; echo 'stop "${1%%.*}" && start_server "${1%%.*}"'; } >"$steps/bin/ssh"
  chmod +x "$steps/bin/ssh"
}

# start_agent NAME FLAG...
start_agent() { spawn "$1" roost agent --name "$1" --data-dir "/var/lib/roost-agent/$1" "${@:2}"; }

# enrol NAME FLAG...: starts an agent and waits until it has enrolled. The order of enrolment decides the failover
# lists, and so what a page's commands print.
enrol() { start_agent "$@" && await grep 'enrolled through' "/var/log/$1.log"; }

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
  start_servers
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
  for name in web-0{1..4}; do enrol "$name" --token "$east" --label role=web; done
  for name in db-0{1,2}; do enrol "$name" --token "$west" --label role=db; done
  await has_agents 6
}

# start_unit: the agent of this host as its systemd unit starts it, with the page's agent.toml.
start_unit() {
  spawn web-01 env -u ROOST_SERVER -u ROOST_TOKEN roost agent --name web-01 --config agent.toml \
    --data-dir /var/lib/roost-agent
}

# Two clouds, london and tokyo, each with one server and one agent. They are not peers yet. Commands go to london.
fixture_sites() {
  local site token
  for site in tokyo london; do
    export ROOST_DATABASE_URL=sqlite:///var/lib/roost/$site.db
    start_server $site --site $site --network $site
    roost authority >>/etc/ssl/certs/ca-certificates.crt || return
    roost token create --role admin --name admin >/run/$site.token || return
    token=$(roost token create --role agent --name fleet) || return
    at $site
    start_agent $site-01 --token "$token"
    await has_agents 1
  done
}

# at SITE: later commands run at london or at tokyo, as its admin.
at() {
  export ROOST_DATABASE_URL=sqlite:///var/lib/roost/$1.db ROOST_SERVER=https://$1.example.com:7443
  export ROOST_TOKEN=$(<"/run/$1.token")
}

# join_tokyo PUBLIC_KEY: tokyo trusts that caller, and runs a broker.
join_tokyo() {
  at tokyo
  curl -X PUT "$ROOST_SERVER/api/v1/callers/hq" -H "Authorization: Bearer $ROOST_TOKEN" \
    -d '{"role": "operator", "public_key": "'"$1"'"}' || return
  spawn broker roost broker --network tokyo --port 7090
  await curl http://127.0.0.1:7090/readyz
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
