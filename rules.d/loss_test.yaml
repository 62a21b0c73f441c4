rule_files: [loss.yaml]
tests:
  - name: retention closes in on a stopped group, and then overtakes it
    steps:
      - {at: 0s, set: {retention: 40m}}
      - {at: 1h, set: {members: 0}}
      - {at: 1h5m, expect: []}
      - {at: 1h12m, expect: [{alert: RetentionClosingIn}]}
      - {at: 1h42m, expect: [{alert: RetentionClosingIn}, {alert: DataLost}]}

  - name: short retention is nothing to a group that keeps up
    steps:
      - {at: 0s, set: {retention: 2m}}
      - {at: 1h, expect: []}

  - name: an offset from another cluster is ahead of the log
    steps:
      - {at: 5m, set: {members: 0, offset: 5000000}}
      - {at: 6m, expect: [{alert: OffsetsAheadOfLog}]}

  - name: a commit that is newer than the last watermark is not
    given: {commit_every: 100ms}
    steps:
      - {at: 5m1s, expect: []}

  - name: someone moves a stopped group past what it had not read
    steps:
      - {at: 5m, set: {members: 0}}
      - {at: 10m, set: {offset: 60000}}
      - {at: 10m5s, set: {members: 1}}
      - {at: 10m30s, expect: [{alert: RecordsSkipped, annotations: {cause: skipped}}]}
      - {at: 13m, expect: []}

  - name: a group that commits as it leaves has skipped nothing
    steps:
      - {at: 5m3s, set: {members: 0, offset: 30300}}
      - {at: 5m10s, set: {members: 1}}
      - {at: 5m30s, expect: []}
