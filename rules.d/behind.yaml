# A group is late when a record has waited over a minute (lag_age), and that is over 50s longer than records usually
# wait for this group (behind). Lateness is measured in time, because 100,000 records are nothing to one group and a
# day's work to another. Both signals already measure how long the problem has lasted, so these rules need no "for".
#
# The four rules share that test and divide the causes between them, so an incident is one alert whose name says what
# kind it is. They also share one "clear", so the incident ends in one message. The wide gap between firing at 50s and
# clearing at 10s keeps the alert from flapping when a group hovers near the threshold.
rules:
  # This rule takes every cause that has no rule of its own, here or in loss.yaml.
  - alert: ConsumerFallingBehind
    expr: >-
      behind > 50s && lag_age > 1m && cause not in
      ["stalled", "no_members", "stuck_partition", "slow_member", "hot_partition", "open_transaction", "rebalance_loop", "data_loss"]
    clear: &caught-up behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is falling behind"

  # A scheduled job has no members for most of the time, so a group without members pages only once it is late too.
  - alert: ConsumerStalled
    expr: behind > 50s && lag_age > 1m && cause in ["stalled", "no_members"]
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has stalled"

  # A group's "behind" is that of its worst partition, so one stuck record cannot hide in the totals. There is one
  # alert for the whole group, and its annotations name the partitions. An alert for each partition would come and go,
  # because a Java consumer with a backlog reads one partition at a time while its others stand still.
  - alert: PartitionLagging
    expr: behind > 50s && lag_age > 1m && cause in ["stuck_partition", "slow_member", "hot_partition", "open_transaction"]
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is behind on some of its partitions"

  # A rolling deploy rebalances dozens of times and does no harm, so rebalances page only once the group is late too.
  - alert: RebalanceLoop
    expr: behind > 50s && lag_age > 1m && cause == "rebalance_loop"
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} keeps rebalancing"
