# Watches Roost from outside. Scrape every server's /metrics, with a viewer's token, as the job "roost".
groups:
  - name: roost
    rules:
      - alert: RoostUnreachable
        expr: absent(up{job="roost"} == 1)
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No Roost server answers, so nothing is notified." }
      - alert: RoostDatabaseLost
        expr: roost_database_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} is without its database." }
      - alert: RoostServerDown
        expr: max by (server) (roost_server_mode{mode="down"}) == 1
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "The server {{ $labels.server }} is down." }
      - alert: RoostNoSpareServer
        expr: max(sum by (instance) (roost_server_mode{mode="normal"})) < 2
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Fewer than two servers accept agents." }
      - alert: RoostMasterFlapping
        expr: max(delta(roost_master_epoch[15m])) > 4
        for: 0m
        labels: { severity: warning }
        annotations: { summary: "The master keeps changing." }
      - alert: RoostAgentsDown
        expr: max(roost_agents{state="down"} - ignoring (state) roost_agents_stopped_ephemeral) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} agents have no server." }
      - alert: RoostClockSkewed
        expr: max by (server) (abs(roost_server_clock_offset_seconds)) > 5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The clock of {{ $labels.server }} is skewed." }
      - alert: RoostPeerDown
        expr: max by (peer) (roost_peer_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "No changes arrive from the peer {{ $labels.peer }}." }
      - alert: RoostStorageFailing
        expr: max by (server) (roost_storage_failing) == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The server {{ $labels.server }} cannot store results." }
      - alert: RoostDeliveryFailing
        expr: max by (destination) (roost_delivery_failing) == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "Notifications to {{ $labels.destination }} are not delivered." }
      - alert: RoostStorageBehind
        expr: max by (server) (roost_storage_behind) == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The server {{ $labels.server }} is behind in storing or purging results." }
      - alert: RoostNotificationsWaiting
        expr: max by (destination) (roost_notifications_pending) > 100
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} notifications wait for {{ $labels.destination }}." }
