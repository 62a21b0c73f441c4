# A StatefulSet gives each replica a volume that lasts, and never runs a single lagwatch twice at once.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "lagwatch.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lagwatch.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ include "lagwatch.name" . }}
  podManagementPolicy: Parallel # a pod that cannot reach Kafka is not ready, and must not keep the others from starting
  selector:
    matchLabels: {{- include "lagwatch.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "lagwatch.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include "lagwatch.restartChecksum" . | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set LAGWATCH_* variables, which lagwatch reads as flags
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "serviceAccountName" "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "lagwatch.labels" . | nindent 14 }}
      containers:
        - name: lagwatch
          image: {{ required "give image; docs/deploy/Containerfile builds one" .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - run
            - --config=/etc/lagwatch/config/lagwatch.yaml
            - --data-dir=/var/lib/lagwatch
            - --listen=:9740
            - --probe-listen=:9741
            {{- if (.Values.config.replica).group }}
            - --replica-host=$(POD_IP)
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 9740}
            - {name: probes, containerPort: 9741}
          # /healthz does not depend on Kafka, so a pod keeps running through an outage, and can send LagwatchBlind.
          startupProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          # None has a subPath, with which Kubernetes would not update the files.
          volumeMounts:
            - {name: state, mountPath: /var/lib/lagwatch}
            - {name: config, mountPath: /etc/lagwatch/config, readOnly: true}
            - {name: rules, mountPath: /etc/lagwatch/rules, readOnly: true}
            - {name: teams, mountPath: /etc/lagwatch/teams, readOnly: true}
            {{- range .Values.secrets }}
            - name: secret-{{ include "lagwatch.volumeSuffix" . }}
              mountPath: /etc/lagwatch/secrets/{{ . }}
              readOnly: true
            {{- end }}
            {{- range $name, $team := .Values.teams }}
            {{- if $team.secret }}
            - name: team-{{ include "lagwatch.volumeSuffix" $name }}
              mountPath: /etc/lagwatch/team-secrets/{{ $name }}
              readOnly: true
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "lagwatch.name" . }}}
        - name: rules
          configMap: {name: {{ include "lagwatch.name" . }}-rules}
        - name: teams
          projected:
            sources:
              - configMap: {name: {{ include "lagwatch.name" . }}-teams}
              {{- range $name, $team := .Values.teams }}
              {{- with $team.configMap }}
              - configMap:
                  name: {{ quote . }}
                  optional: true
                  items: # only this key, so that a team cannot write another's file
                    - {key: "{{ $name }}.yaml", path: "{{ $name }}.yaml"}
              {{- end }}
              {{- end }}
        {{- range .Values.secrets }}
        - name: secret-{{ include "lagwatch.volumeSuffix" . }}
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range $name, $team := .Values.teams }}
        {{- with $team.secret }}
        {{- if has . $.Values.secrets }}
        {{- fail (printf "the Secret %s is among secrets, so the team %s must not read it; give the team its own" . $name) }}
        {{- end }}
        - name: team-{{ include "lagwatch.volumeSuffix" $name }}
          secret: {secretName: {{ quote . }}, optional: true}
        {{- end }}
        {{- end }}
  {{- if not .Values.storage.persistent }}
        - name: state
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.storage.size }}}
  {{- end }}
