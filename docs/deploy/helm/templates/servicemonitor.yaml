{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "lagwatch.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "lagwatch.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name # so the job is lagwatch, as docs/monitoring/prometheus.yml expects
  selector:
    matchLabels: {{- include "lagwatch.labels" . | nindent 6 }}
  endpoints:
    - {{- merge (dict "port" "http") .Values.serviceMonitor.endpoint | toYaml | nindent 6 }}
{{- end }}
