rules:
  # Lag is judged in time, because 100,000 records are nothing to one group and a day's
  # work to another.
  #
  # lag_time alone is infinite whenever a record reaches a consumer that had been idle, so
  # the oldest record must really have waited a minute too. The alert clears on that wait,
  # which falls only when the backlog does.
  #
  # A transaction ends in a marker that takes an offset and is never consumed, so a drained
  # partition can show a lag of 1 for ever.
  - alert: ConsumerFallingBehind
    scope: group
    expr: lag_time > 1m && lag_age > 1m && max_lag > 1
    for: 15s
    clear: lag_age < 45s || max_lag <= 1
    keep_firing_for: 30s
    severity: critical
    annotations:
      summary: "{{ .group }} is falling behind"
