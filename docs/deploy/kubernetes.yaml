# Runs three replicas of lagwatch. Set the image and the brokers, and create the secret first:
#   kubectl create secret generic lagwatch --from-file=slack-url --from-file=api-token
apiVersion: v1
kind: ConfigMap
metadata: {name: lagwatch}
data:
  lagwatch.yaml: |
    clusters:
      - {name: prod, brokers: [kafka:9092]}
    replica: {group: lagwatch}
    receivers:
      - {name: chat, slack: {webhook_url_file: ../secrets/slack-url}}
    api_token_file: ../secrets/api-token
    external_url: https://lagwatch.example.com
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lagwatch}
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: lagwatch}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lagwatch}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set LAGWATCH_* variables, which lagwatch reads as flags
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: lagwatch}
      containers:
        - name: lagwatch
          image: lagwatch
          args: [run, --config, /etc/lagwatch/config/lagwatch.yaml, --replica-host, $(POD_IP), --probe-listen, ":9741"]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: http, containerPort: 9740}
            - {name: probes, containerPort: 9741}
          # Neither probe fails when Kafka goes down, so the replica keeps running and can send LagwatchBlind.
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 200m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/lagwatch/config}
            - {name: secrets, mountPath: /etc/lagwatch/secrets}
            - {name: state, mountPath: /var/lib/lagwatch}
      volumes:
        - {name: config, configMap: {name: lagwatch}}
        - {name: secrets, secret: {secretName: lagwatch}}
        - {name: state, emptyDir: {}} # open incidents are in Kafka, but history and past incidents go with the pod
---
apiVersion: v1
kind: Service
metadata: {name: lagwatch}
spec:
  selector: {app.kubernetes.io/name: lagwatch}
  ports:
    - {name: http, port: 9740, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: lagwatch}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lagwatch}
