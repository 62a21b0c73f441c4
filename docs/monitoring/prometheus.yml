# Prometheus rules for what lagwatch cannot report itself. They expect a scrape job named lagwatch.
groups:
  - name: lagwatch
    rules:
      - alert: LagwatchDown
        expr: up{job="lagwatch"} == 0 or absent(up{job="lagwatch"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "lagwatch does not answer, so nothing is watching consumer lag"}
      - alert: LagwatchCannotDeliver
        expr: lagwatch_receiver_failing == 1 and lagwatch_notifications_waiting > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Messages for {{ $labels.receiver }} are waiting; the dashboard's health page has the error"}
      - alert: LagwatchLostMessages
        expr: increase(lagwatch_notifications_total{result="dropped"}[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Messages for {{ $labels.receiver }} were dropped"}
      # lagwatch pages for this itself after 30 s. This is for when that page goes nowhere.
      - alert: LagwatchStaysBlind
        expr: lagwatch_blind == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "lagwatch cannot see all of {{ $labels.cluster }}; run lagwatch doctor"}
      - alert: LagwatchCannotSave
        expr: lagwatch_store_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "State is not being saved, so a restart would repeat pages; check the disk"}
      - alert: LagwatchStateDamaged
        expr: lagwatch_state_damaged == 1 unless lagwatch_state_damaged offset 1h == 1
        labels: {severity: warning}
        annotations: {summary: "The state file was damaged, so silences are lost and some pages may never close; see the log"}
      - alert: LagwatchReloadFailed
        expr: lagwatch_last_reload_successful == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A rule or config file has a mistake; run lagwatch check"}
      - alert: LagwatchFull
        expr: increase(lagwatch_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "New groups or partitions of {{ $labels.cluster }} are not watched; exclude some"}
