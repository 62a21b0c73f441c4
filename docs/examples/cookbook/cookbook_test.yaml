rule_files: [cookbook.yaml]
tests:
  - name: an SLO in seconds
    given: {group: payments}
    steps:
      - {at: 5m, expect: [], set: {consume: 50}}
      - {at: 6m30s, expect: [{alert: PaymentsOverSLO}]}

  - name: a threshold from the group's own past
    given: {group: search}
    steps:
      - {at: 1h, expect: [], set: {consume: 0}}
      - {at: 1h3m, expect: [{alert: UnusualLag}]}
      - {at: 1h40m, expect: [{alert: UnusualLag}]}

  - name: any single partition
    given: {group: orders, partitions: 3}
    steps:
      - {at: 5m, expect: [], set: {partition: 1, consume: 0}}
      - {at: 6m, expect: [{alert: PartitionBehind, labels: {partition: "1"}}]}

  - name: a quantile
    given: {group: clicks, partitions: 5}
    steps:
      - {at: 1m, set: {partition: 0, consume: 0}}
      - {at: 5m, expect: [], set: {partition: [1, 2], consume: 0}}
      - {at: 8m, expect: [{alert: MostPartitionsLag}]}

  - name: a batch job
    given: {group: hourly-export, commit_every: 1h, outsider: true}
    steps:
      - {at: 2h59m, expect: [], set: {paused: true}}
      - {at: 3h20m, expect: [{alert: ExportMissedItsRun}]}

  - name: Burrow's statuses
    given: {group: burrow}
    steps:
      - {at: 10m, expect: [], set: {consume: 50}}
      - {at: 15m, expect: [{alert: BurrowWarn}], set: {consume: 0}}
      - {at: 17m, expect: [{alert: BurrowStall}], set: {paused: true}}
      - {at: 19m, expect: [{alert: BurrowStop}], set: {paused: false, consume: 100, offset: 0}}
      - {at: 19m30s, expect: [{alert: BurrowRewind}]}

  - name: the usual PromQL alerts
    given: {group: promql, produce: 1000}
    steps:
      - {at: 10m, expect: [], set: {members: 0}}
      - {at: 20m, expect: [{alert: LagOverThreshold}, {alert: LagRising}, {alert: NotConsuming}, {alert: NoMembers}]}

  - name: dead letters
    given: {topic: orders-dlq, produce: 0, members: 0}
    steps:
      - {at: 5m, expect: [], set: {burst: 5269}}
      - {at: 6m, expect: [{alert: DeadLettersArriving, labels: {topic: orders-dlq}}, {alert: DeadLettersPiledUp}]}
      - {at: 30m, expect: [{alert: DeadLettersPiledUp}]}

  - name: traffic far below usual
    given: {group: checkout, commit_every: 30s}
    steps:
      - {at: 2d6h, set: {produce: 10}}
      - {at: 2d6h15m, expect: [], set: {produce: 100}} # nothing is usual before the fourth day
      - {at: 3d6h, expect: [], set: {produce: 10}}
      - {at: 3d6h15m, expect: [{alert: TrafficFarBelowUsual}]}
      - {at: 3d20h, expect: []} # it is midnight in Berlin
