rule_files: [growth.yaml]
tests:
  - name: a group that is 5% too slow is warned of
    steps:
      - {at: 10m, set: {consume: 95}}
      - {at: 15m, expect: []}
      - {at: 19m, expect: [{alert: LagGrowing}]}

  - name: a group that is half a minute behind, and stays so, is not
    steps:
      - {at: 10m, set: {consume: 0}}
      - {at: 10m30s, set: {consume: 100}}
      - {at: 16m, expect: []}
      - {at: 30m, expect: []}
