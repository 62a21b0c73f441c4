{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "lagwatch.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "lagwatch.labels" . | nindent 6 }}
{{- end }}
