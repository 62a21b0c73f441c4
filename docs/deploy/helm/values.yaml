# Required. There is no public image, so build one from ../Containerfile.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: [] # such as [{name: registry}]

# More than one needs config.replica.group.
replicas: 1

# lagwatch's config file, of which clusters is required. It goes into a ConfigMap, so give each secret by its _file key.
# The chart sets listen, data_dir, teams, team_secrets and replica.url, and adds its folder to rules.
config: {}

# Existing Secrets, by name. The config finds a key of one at ../secrets/NAME/KEY.
secrets: []

# Rule files, by a name that ends in .yaml. Each is a mapping, or text.
rules: {}

# Teams, by name. Each has either file or configMap. A ConfigMap or Secret that is missing does not stop the pod.
#   payments:
#     file: {groups: ["payments-.*"]}   # a mapping, or text
#     secret: payments-lagwatch         # an existing Secret, whose keys the file names in its _file keys
#   search:
#     configMap: search-lagwatch        # an existing ConfigMap, of which only the key search.yaml is read
teams: {}

# Each pod's volume, for state and history. Kubernetes does not let these change after the install.
storage:
  persistent: true # with false, what is on it goes with the pod
  size: 5Gi # history takes up to 2 GB by default
  className: "" # by default the cluster's

service:
  type: ClusterIP
  port: 9740
  annotations: {}

serviceMonitor:
  enabled: false # it needs the Prometheus Operator
  labels: {} # by which your Prometheus selects it
  endpoint: # any keys of an endpoint, such as scheme, tlsConfig and basicAuth
    interval: 30s

resources:
  requests: {cpu: 200m, memory: 256Mi}
  limits: {memory: 512Mi}

# These two meet the restricted Pod Security Standard. Where the cluster assigns the ids, set them to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# These go into the pod as they are.
env: [] # LAGWATCH_<FLAG> sets a flag
serviceAccountName: "" # an existing one, for a cloud's identity; lagwatch never calls Kubernetes
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
