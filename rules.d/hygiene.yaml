# These alerts are worth reading, but should wake nobody. The long "for" waits let a deploy finish without an alert.
rules:
  - alert: TopicAbandoned
    expr: abandoned_topics > 0
    for: 10m
    severity: info
    annotations:
      summary: "{{ .group }} has offsets on a topic that it no longer reads"
      description: "{{ .group }} no longer subscribes to {{ .abandoned_topics }} of the topics that it has offsets on, so their lag is not judged."
      next_step: >-
        "lagwatch status {{ .group }}" lists them. If that is meant, remove the offsets with the --delete-offsets of kafka-consumer-groups.sh,
        or of kafka-share-groups.sh for a share group.

  # Offsets cannot tell a retry delay from a backlog that has always been there. The signal shows for ten minutes, once.
  - alert: DelayAssumed
    scope: topic
    expr: assumed_delay > 1m && lateness < 0.2
    for: 2m
    severity: info
    annotations:
      summary: "{{ .group }} has always been behind on {{ .topic }}"
      description: >-
        Since lagwatch first saw it, {{ .group }} has committed the records of {{ .topic }} about {{ .assumed_delay }} after they came.
        That may be a delay on purpose, or a backlog that it cannot work off. It is paged for only if it falls further behind.
      next_step: >-
        If it is on purpose, give the topic an override with that "delay". If it is not, add capacity,
        and declare its "commit_interval" to be paged for as long as the backlog lasts.

  - alert: IdleMembers
    expr: members > partitions && idle_members > 0
    for: 10m
    keep_firing_for: 5m
    severity: info
    annotations:
      summary: "{{ .group }} has more members than partitions"
      description: >-
        {{ .group }} has had more members than partitions for over ten minutes, so some did no work.
        Its members now number {{ .members }}, and its partitions {{ .partitions }}.
      next_step: Unless they are kept as spares, remove the idle members or add partitions.

  # When poll_usage reaches 1, the member is removed from the group and another repeats its batch. The signal falls to 0
  # at each commit, so the alert is kept for longer than a batch takes. It is unknown for a group without members.
  - alert: PollIntervalNearlyUsed
    expr: known(poll_usage) && poll_usage > 0.8
    keep_firing_for: 10m
    severity: info
    annotations:
      summary: "{{ .group }} has a member that may soon be thrown out"
      next_step: >-
        A member has gone without a commit for most of the time that its client allows a batch. Make its batches smaller or faster,
        or allow them more time.

  # While lagwatch has to make this assumption, one stuck record at the very end of a partition would go unnoticed.
  - alert: TransactionMarkerAssumed
    expr: assumed_markers > 0
    for: 10m
    keep_firing_for: 1h
    severity: info
    annotations:
      summary: "{{ .group }} has a lag of 1 that lagwatch cannot check"
      description: >-
        On some partitions, {{ .group }} has stood one offset short of the end for over ten minutes.
        lagwatch may not read them, and takes that offset for a transaction marker.
      next_step: Grant lagwatch Read on the group's topics, so that it can tell a marker from a stuck record.
