apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagwatch.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
data:
  lagwatch.yaml: | {{- include "lagwatch.config" . | nindent 4 }}
---
# This and the next exist even when they are empty, so that a first file needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagwatch.name" . }}-rules
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
data:
  {{- range $name, $file := .Values.rules }}
  {{ $name | quote }}: {{ include "lagwatch.file" $file }}
  {{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "lagwatch.name" . }}-teams
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
data:
  {{- range $name, $team := .Values.teams }}
  {{- if hasKey $team "file" }}
  {{ printf "%s.yaml" $name | quote }}: {{ include "lagwatch.file" $team.file }}
  {{- end }}
  {{- end }}
