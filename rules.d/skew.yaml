rules:
  # One stuck partition hides in its group's totals: the others keep the consume rate up.
  #
  # Uneven keys and staggered commits give healthy partitions a high skew for moments, so
  # its records must also have waited a minute. The waits match ConsumerFallingBehind's, so
  # that when both apply they open and close in one message.
  - alert: PartitionLagging
    scope: partition
    expr: skew >= 5 && lag_age > 1m
    for: 15s
    clear: lag_age < 45s || lag <= 1
    keep_firing_for: 30s
    severity: warning
    annotations:
      summary: "{{ .group }} lags on {{ .topic }} partition {{ .partition }}"
