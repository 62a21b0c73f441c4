rules:
  # Half an hour is time to wake up and raise retention. Kafka Streams deletes what it has read from
  # its repartition topics, which looks like retention at its heels and never takes an unread record.
  - alert: RetentionClosingIn
    scope: topic
    exclude: {topic: ".*-repartition"}
    expr: behind > 50s && lag_age > 1m && 0 < time_to_loss < 30m
    clear: &caught-up behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is about to lose unread records of {{ .topic }}"

  # A healthy group may have read what it has not yet committed, so it must be late too, or have
  # nothing left to be late with.
  - alert: DataLost
    expr: cause == "data_loss" && (behind > 10s || (lag == 0 && lost > 0))
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has lost unread records to retention"

  # Its lag is 0, so no other rule would notice. The wait outlasts a deposed leader, which can serve
  # an old watermark for a few seconds, and a consumer that resets itself at its next fetch.
  - alert: OffsetsAheadOfLog
    expr: ahead_by > 0
    for: 30s
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has committed past the end of the log"
