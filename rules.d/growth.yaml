rules:
  # A group that is 5% too slow takes 20 minutes to be a minute behind, and will not recover by
  # itself. This warns earlier. A burst or a restart also makes lag grow, but not for five minutes.
  # Beyond 50s the critical rules take over, and this one would only add a message.
  - alert: LagGrowing
    expr: 20s < behind <= 50s && shape in ["growing", "staircase"] && min_over(behind, 5m) > 5s
    for: 30s
    clear: behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: warning
    annotations:
      summary: "{{ .group }} is slowly losing ground"
