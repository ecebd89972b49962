# Built from deploy/Dockerfile. Sandboxes get their runtime from it too.
image: drydock:local
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret of your own, in place of the generated one; needed where Helm cannot look that up, as under Argo CD.
# Its keys: key, admin-token, postgres, minio, and nats-scheduler, -gateway, -materializer, -executor, -verifier,
# -collector, -orders and -route. Passwords go into URLs, and must be letters and digits that start with a letter.
existingSecret: ""

# For every service, such as DRYDOCK_ALLOW_PRIVATE or OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}
nodeSelector: {}
tolerations: []
# Of each replica's cache of sources and snapshots.
cacheSize: 20Gi

# drain is how many seconds a replica that is told to stop may go on with its tasks. Each also takes env.
services:
  gateway: {replicas: 2, drain: 20, resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}}
  scheduler: {replicas: 2, drain: 20, resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 1Gi}}}
  materializer: {replicas: 2, drain: 600, resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 4Gi}}}
  executor: {replicas: 2, drain: 1800, resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}}
  verifier: {replicas: 2, drain: 600, resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}}
  collector: {replicas: 2, drain: 60, resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 2Gi}}}

gateway:
  serviceType: ClusterIP
  # With a host, there is an Ingress.
  ingress: {host: "", className: "", tlsSecret: "", annotations: {}}

sandboxes:
  # The default is the release's namespace, with -sandboxes. One that the chart makes outlasts an uninstall.
  namespace: ""
  createNamespace: true
  # The rest are the default provider's settings; see docs/reference/providers.md.
  image: ""
  runtimeClass: ""
  # Secrets of the sandboxes' namespace. They must cover Drydock's own image too.
  pullSecrets: []
  allowVolumes: []
  allowOpenNetwork: false
  # A ResourceQuota's hard limits, such as {pods: 200}.
  quota: {}

# Scales the four workers by the tickets that wait for them. KEDA must be installed.
keda:
  enabled: false
  maxReplicas: 20
  lagThreshold: 5
  # host:port of NATS's monitoring, if that is external.
  monitoringEndpoint: ""
  account: $G

# Lets only Drydock's own Pods reach the bundled NATS, Postgres and MinIO.
networkPolicy:
  enabled: true
  # Peers that may also reach NATS, to publish orders as the user "orders".
  natsClients: []

nats:
  # Servers of your own, like tls://nats-0.example.com:4222, with the users of files/nats-users.conf.
  external: []
  image: nats:2-alpine
  storage: {size: 10Gi, class: ""}
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}

postgres:
  # A Secret that holds the postgres:// URL of a database of your own.
  external: {secret: "", key: url}
  image: postgres:17-alpine
  storage: {size: 20Gi, class: ""}
  resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}

minio:
  # A Secret that holds the s3:// URL of a bucket of your own.
  external: {secret: "", key: url}
  # Built from deploy/minio/Dockerfile.
  image: drydock-minio:local
  storage: {size: 100Gi, class: ""}
  resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 2Gi}}
