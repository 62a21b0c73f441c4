rules:
  # Half an hour is enough time to wake up and raise the retention.
  - alert: RetentionClosingIn
    scope: topic
    expr: behind > 50s && lag_age > 1m && 0 < time_to_loss < 30m
    clear: &caught-up behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is about to lose unread records of {{ .topic }}"

  # Retention can delete records that a healthy group has read but not yet committed. So this rule also needs the
  # group to be behind, or to have no lag only because its unread records have all been deleted.
  - alert: DataLost
    expr: cause == "data_loss" && (behind > 10s || (lag == 0 && lost > 0))
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has lost unread records to retention"

  # Such a group has a lag of 0, so no other rule would notice it. The 30s wait outlasts two harmless cases: a former
  # leader that serves an old watermark for a few seconds, and a consumer that resets its offset at its next fetch.
  - alert: OffsetsAheadOfLog
    expr: ahead_by > 0
    for: 30s
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has committed past the end of the log"

  # Nothing is wrong any more, and the reset may well have been planned. So this is one warning, which soon closes.
  - alert: RecordsSkipped
    expr: skipped > 0
    keep_firing_for: 1m
    severity: warning
    annotations:
      summary: "{{ .group }} has skipped records"
