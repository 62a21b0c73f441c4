rules:
  # A group that is 5% too slow will not recover by itself, but it takes 20 minutes to fall a minute behind. This rule
  # warns earlier. A burst or a restart also makes lag grow, but not for five minutes. The rule does not start to fire
  # once the group is late, because the critical rules in behind.yaml take over there, and it would only add a message.
  # An owner who has set late_after has said when to be told, and gets no earlier warning.
  - alert: LagGrowing
    expr: 0.4 < lateness <= 1 && declared_late_after == 0s && shape in ["growing", "staircase"] && behind_for >= 5m
    for: 30s
    clear: lateness < 0.2 && lost == 0
    keep_firing_for: 1m
    severity: warning
    annotations:
      summary: "{{ .group }} is slowly losing ground"
