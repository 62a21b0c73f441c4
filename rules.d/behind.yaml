# A group is late when a record has waited over a minute, and at least 50s of that is not the
# group's habit. Lateness is judged in time, because 100,000 records are nothing to one group and
# a day's work to another. Both figures are ages already, so these rules need no "for".
#
# The four rules share that test and divide the causes between them, so an incident is one alert
# whose name says what kind it is. All clear together, so it ends in one message. The wide gap
# between firing and clearing keeps a group that hovers near the line from flapping.
rules:
  # Everything that the rules below do not take.
  - alert: ConsumerFallingBehind
    expr: >-
      behind > 50s && lag_age > 1m && cause not in
      ["stalled", "no_members", "stuck_partition", "slow_member", "hot_partition", "open_transaction", "rebalance_loop", "data_loss"]
    clear: &caught-up behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is falling behind"

  # A scheduled job has no members for most of the time, so their absence alone pages nobody.
  - alert: ConsumerStalled
    expr: behind > 50s && lag_age > 1m && cause in ["stalled", "no_members"]
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} has stalled"

  # A group's behind is that of its worst partition, so one stuck record cannot hide in the totals.
  # The scope is the group, because a Java consumer's partitions take turns to stand still under
  # any backlog, and an alert for each would come and go. The annotations name the partitions.
  - alert: PartitionLagging
    expr: behind > 50s && lag_age > 1m && cause in ["stuck_partition", "slow_member", "hot_partition", "open_transaction"]
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} is behind on some of its partitions"

  # A rolling deploy rebalances dozens of times and does no harm, so a count of rebalances is not enough.
  - alert: RebalanceLoop
    expr: behind > 50s && lag_age > 1m && cause == "rebalance_loop"
    clear: *caught-up
    keep_firing_for: 1m
    severity: critical
    annotations:
      summary: "{{ .group }} keeps rebalancing"
