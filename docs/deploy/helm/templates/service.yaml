apiVersion: v1
kind: Service
metadata:
  name: {{ include "lagwatch.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "lagwatch.labels" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
