rules:
  # An SLO in seconds: a payment is handled within 20s of being written.
  - alert: PaymentsOverSLO
    match: {group: payments}
    expr: lag_age > 20s
    for: 30s
    clear: lag_age < 10s
    severity: critical
    annotations:
      summary: "{{ .group }} misses its 20s SLO"

  # A threshold from the group's own last hour. "lag > 5k" keeps a group whose lag is usually 0 from firing.
  # High lag soon raises the average itself, which makes expr false, so clear says when it is really over.
  - alert: UnusualLag
    match: {group: search}
    expr: lag > avg_over(lag, 1h) + 4 * stddev_over(lag, 1h) && lag > 5k
    for: 1m
    clear: lag < 5k

  # Any single partition, with an alert for each.
  - alert: PartitionBehind
    scope: partition
    match: {group: orders}
    expr: behind > 30s
    annotations:
      summary: "{{ .group }} is behind on {{ .topic }} partition {{ .partition }}"
      description: "{{ .lag }} records wait for {{ .client_id }} on {{ .host }}."

  # A quantile: half of the partitions must lag, so that one hot key is not enough.
  - alert: MostPartitionsLag
    scope: topic
    match: {group: clicks}
    expr: lag_quantile(0.5) > 10k

  # A batch job that runs each hour. The built-in rules learn that after three runs, or at once from the override
  # {match: {group: hourly-export}, schedule: "@hourly"}.
  - alert: ExportMissedItsRun
    match: {group: hourly-export}
    expr: stalled_for > 1h15m

  # Burrow's statuses.
  - alert: BurrowWarn # offsets advance, and lag keeps rising
    scope: partition
    match: {group: burrow}
    expr: shape == "growing" && consume_rate > 0 && stalled_for < 30s
    for: 1m
  - alert: BurrowStall # the same offset is committed again and again
    scope: partition
    match: {group: burrow}
    expr: stalled_for > 1m && since_commit < 30s
  - alert: BurrowStop # nothing is committed
    scope: partition
    match: {group: burrow}
    expr: lag > 0 && since_commit > commit_interval + 1m
  - alert: BurrowRewind
    match: {group: burrow}
    expr: cause == "rewound"

  # sum by (consumergroup, topic) (kafka_consumergroup_lag) > 100000
  - alert: LagOverThreshold
    scope: topic
    match: {group: promql}
    expr: lag > 100k
    for: 5m
  # deriv(kafka_consumergroup_lag_sum[10m]) > 50
  - alert: LagRising
    scope: topic
    match: {group: promql}
    expr: slope(lag, 10m) > 50
  # rate(kafka_consumergroup_current_offset_sum[5m]) == 0 and kafka_consumergroup_lag_sum > 0
  - alert: NotConsuming
    scope: topic
    match: {group: promql}
    expr: max_over(consume_rate, 5m) == 0 && lag > 0
  # kafka_consumergroup_members == 0
  - alert: NoMembers
    match: {group: promql}
    expr: members == 0
    for: 5m

  # Dead letters. No group reads these topics, so only a rule of log scope can see them.
  - alert: DeadLettersArriving
    scope: log
    match: {topic: ".*[-._](dlq|DLQ|dlt|DLT)"}
    expr: produce_rate > 0
    keep_firing_for: 15m
    annotations:
      summary: "Dead letters are arriving on {{ .topic }}"
      next_step: "Read the newest with kafka-console-consumer.sh --property print.headers=true. Their headers usually name the error."
  - alert: DeadLettersPiledUp
    scope: log
    match: {topic: ".*[-._](dlq|DLQ|dlt|DLT)"}
    expr: retained > 1k
    severity: info
    annotations:
      summary: "Dead letters have piled up on {{ .topic }}"

  # A producer that has stopped causes no lag, so only the past can show it. The nights are left out, since they are quiet anyway.
  - alert: TrafficFarBelowUsual
    match: {group: checkout}
    expr: produce_rate < usual(produce_rate) / 4 && usual(produce_rate) > 1 && 7 <= hour("Europe/Berlin") < 23
    for: 10m
    annotations:
      summary: "{{ .group }} gets far less traffic than usual"
      next_step: "Check the producers upstream.{{ if .labels.team }} The group belongs to {{ .labels.team }}.{{ end }}"
