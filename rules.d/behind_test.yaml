rule_files: [behind.yaml]
tests:
  - name: a slow group is falling behind, and clears once it has caught up
    given: &shop {partitions: 6, members: 3, produce: 100, consume: 300}
    steps:
      - {at: 10m, set: {consume: 50}}
      - {at: 11m30s, expect: []}
      - {at: 12m10s, expect: [{alert: ConsumerFallingBehind, annotations: {cause: slow_consumer}}], set: {consume: 300}}
      - {at: 15m, expect: []}

  - name: a burst that is worked off in half a minute is not
    given: *shop
    steps:
      - {at: 10m, set: {burst: 6000}}
      - {at: 10m20s, expect: []}
      - {at: 11m10s, expect: []}

  - name: a job that stops committing has stalled
    given: &job {outsider: true, commit_every: 3m}
    steps:
      - {at: 15m, set: {paused: true}}
      - {at: 19m, expect: [{alert: ConsumerStalled, annotations: {cause: stalled}}]}

  - name: a job between two checkpoints has not
    given: *job
    steps:
      - {at: 14m59s, expect: []}

  - name: one stuck partition is named
    given: *shop
    steps:
      - {at: 10m, set: {partition: 4, consume: 0}}
      - {at: 11m5s, expect: [{alert: PartitionLagging, annotations: {cause: stuck_partition, partitions: "4"}}]}

  - name: a busy partition that is kept up with is not
    given: *shop
    steps:
      - {at: 10m, set: {partition: 4, produce: 5000, consume: 9000}}
      - {at: 20m, expect: []}

  - name: members that keep being thrown out are a loop
    given: *shop
    steps:
      - {at: 10m, set: {paused: true}}
      - {at: 10m15s, set: {rebalance: true}}
      - {at: 10m30s, set: {rebalance: true}}
      - {at: 10m45s, set: {rebalance: true}}
      - {at: 11m5s, expect: [{alert: RebalanceLoop}]}

  - name: a rolling deploy is not
    given: *shop
    steps:
      - {at: 10m15s, set: {rebalance: true}}
      - {at: 10m30s, set: {rebalance: true}}
      - {at: 10m45s, set: {rebalance: true}}
      - {at: 11m5s, expect: []}

  - name: nor is lagwatch's own blindness
    given: *shop
    steps:
      - {at: 10m, set: {cut_off: true}}
      - {at: 15m, expect: [{alert: LagwatchBlind}], set: {cut_off: false}}
      - {at: 15m20s, expect: []}
