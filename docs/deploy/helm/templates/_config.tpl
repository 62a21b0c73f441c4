{{/* The config file: the user's, with the folders that the chart mounts. Its paths start from /etc/lagwatch/config. */}}
{{- define "lagwatch.config" -}}
{{- include "lagwatch.checkConfig" . -}}
{{- $config := deepCopy .Values.config -}}
{{- $rules := $config.rules | default list -}}
{{- if kindIs "string" $rules -}}
{{- $rules = list $rules -}}
{{- end -}}
{{- $_ := set $config "rules" (append $rules "../rules") -}}
{{- $_ = set $config "teams" (list "../teams") -}}
{{- $_ = set $config "team_secrets" "../team-secrets" -}}
{{- toYaml $config -}}
{{- end }}

{{- define "lagwatch.checkConfig" -}}
{{- if not .Values.config.clusters -}}
{{- fail "give config.clusters, such as [{name: prod, brokers: [kafka:9092]}]" -}}
{{- end -}}
{{- range list "listen" "data_dir" "teams" "team_secrets" -}}
{{- if hasKey $.Values.config . -}}
{{- fail (printf "the chart sets config.%s; leave it out" .) -}}
{{- end -}}
{{- end -}}
{{- if (.Values.config.replica).url -}}
{{- fail "the chart gives each pod its own address; leave out config.replica.url" -}}
{{- end -}}
{{- if and (gt (int .Values.replicas) 1) (not (.Values.config.replica).group) -}}
{{- fail "give config.replica.group, or each of the replicas would send every page" -}}
{{- end -}}
{{- end }}

{{/* This changes, and so rolls the pods, only with a key that lagwatch cannot reload. */}}
{{- define "lagwatch.restartChecksum" -}}
{{- omit .Values.config "overrides" "rules" "no_builtin_rules" "receivers" "routes" "access" "team_receivers" | toJson | sha256sum -}}
{{- end }}

{{/* A file that is given as a mapping or as text, as one YAML string. */}}
{{- define "lagwatch.file" -}}
{{- if kindIs "string" . -}}
{{- toJson . -}}
{{- else -}}
{{- toYaml . | printf "%s\n" | toJson -}}
{{- end -}}
{{- end }}
