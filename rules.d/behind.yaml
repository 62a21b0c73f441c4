# A group is late when its lateness is over 1. By default that is when a record has waited over a minute, and the group
# is over 50s outside what is normal for it (behind). The override late_after takes the place of that minute.
# Lateness is measured in time, because 100,000 records are nothing to one group and a day's work to another.
# It already measures how long the problem has lasted, so these rules need no "for".
#
# The four rules share that test and divide the causes between them, so an incident is one alert whose name says what
# kind it is. They are one family, so when the cause changes the old alert gives way and the incident goes on.
# The wide gap between firing at 1 and clearing at 0.2 keeps the alert from flapping when a group hovers near the threshold.
rules:
  # This rule takes every cause that has no rule of its own, here, in loss.yaml or in failing.yaml.
  - alert: ConsumerFallingBehind
    expr: >-
      lateness > 1 && cause not in
      ["stalled", "no_members", "stuck_partition", "slow_member", "hot_partition", "open_transaction", "unassigned",
      "rebalance_loop", "data_loss", "skipped", "failing"]
    clear: &caught-up lateness < 0.2 && lost == 0
    keep_firing_for: 1m
    family: late
    severity: critical
    annotations:
      summary: "{{ .group }} is falling behind"

  # A scheduled job has no members for most of the time, so a group without members pages only once it is late too.
  - alert: ConsumerStalled
    expr: lateness > 1 && cause in ["stalled", "no_members"]
    clear: *caught-up
    keep_firing_for: 1m
    family: late
    severity: critical
    annotations:
      summary: "{{ .group }} has stalled"

  # A group's "behind" is that of its worst partition, so one stuck record cannot hide in the totals. There is one
  # alert for the whole group, and its annotations name the partitions. An alert for each partition would come and go,
  # because a Java consumer with a backlog reads one partition at a time while its others stand still.
  - alert: PartitionLagging
    expr: lateness > 1 && cause in ["stuck_partition", "slow_member", "hot_partition", "open_transaction", "unassigned"]
    clear: *caught-up
    keep_firing_for: 1m
    family: late
    severity: critical
    annotations:
      summary: "{{ .group }} is behind on some of its partitions"

  # A rolling deploy rebalances dozens of times and does no harm, so rebalances page only once the group is late too.
  - alert: RebalanceLoop
    expr: lateness > 1 && cause == "rebalance_loop"
    clear: *caught-up
    keep_firing_for: 1m
    family: late
    severity: critical
    annotations:
      summary: "{{ .group }} keeps rebalancing"
