{{/* A StatefulSet's name can have 52 characters, since Kubernetes adds a hash to it in a label. */}}
{{- define "lagwatch.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (hasPrefix "lagwatch" $name) -}}
{{- $name = printf "lagwatch-%s" $name -}}
{{- end -}}
{{- if gt (len $name) 52 -}}
{{- fail "the release's name is too long; use up to 43 characters" -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* These select the pods, so they can never change. */}}
{{- define "lagwatch.labels" -}}
app.kubernetes.io/name: lagwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A volume's name allows less than a team's or a Secret's does. */}}
{{- define "lagwatch.volumeSuffix" -}}
{{- sha256sum . | trunc 12 -}}
{{- end }}
