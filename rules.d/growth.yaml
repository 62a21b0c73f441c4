rules:
  # A group that is 5% too slow will not recover by itself, but it takes 20 minutes to fall a minute behind. This rule
  # warns earlier. A burst or a restart also makes lag grow, but not for five minutes. The rule does not start to fire
  # beyond 50s, because the critical rules in behind.yaml take over there, and it would only add a message.
  - alert: LagGrowing
    expr: 20s < behind <= 50s && shape in ["growing", "staircase"] && min_over(behind, 5m) > 5s
    for: 30s
    clear: behind < 10s && lost == 0
    keep_firing_for: 1m
    severity: warning
    annotations:
      summary: "{{ .group }} is slowly losing ground"
