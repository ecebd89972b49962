# Drydock's services as separate containers, with NATS, Postgres and MinIO. See docs/guides/deploy.md.
#
#   docker compose up --detach --wait --scale executor=4
#   docker compose exec gateway drydock console
name: drydock

x-healthcheck: &probe {interval: 5s, timeout: 5s, retries: 24}

x-environment: &environment
  DRYDOCK_NATS_URL_FILE: /secrets/nats-url
  DRYDOCK_BLOB_URL_FILE: /secrets/blob-url
  DRYDOCK_ALLOW_PRIVATE: ${DRYDOCK_ALLOW_PRIVATE:-}
  OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}

x-service: &service
  image: drydock:local
  pull_policy: never
  restart: unless-stopped
  init: true
  stop_grace_period: 90s # Longer than --drain.
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  environment: *environment
  healthcheck: {<<: *probe, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8080/readyz"]}
  depends_on: &backing
    nats: {condition: service_healthy}
    minio: {condition: service_healthy}

x-control: &control
  <<: *service
  environment: &control-environment
    <<: *environment
    DRYDOCK_DATABASE_URL_FILE: /secrets/database-url
    DRYDOCK_KEY_FILE: /secrets/key
    DRYDOCK_ADMIN_TOKEN_FILE: /secrets/admin-token
  depends_on:
    <<: *backing
    postgres: {condition: service_healthy}

# These start sandboxes as containers beside their own. Whoever has the engine's socket is root on its
# host already, and only root can open it on every host.
x-sandboxing: &sandboxing
  <<: *service
  user: "0:0"
  cap_add: [DAC_OVERRIDE, CHOWN, FOWNER]
  environment:
    <<: *environment
    DRYDOCK_PROVIDER: docker
    DRYDOCK_IMAGE: ${DRYDOCK_IMAGE:-}
    DRYDOCK_ALLOW_BUILDS: ${DRYDOCK_ALLOW_BUILDS:-}
    DRYDOCK_RUNTIME_CLASS: ${DRYDOCK_RUNTIME_CLASS:-}
    DRYDOCK_INSTALLATION: ${COMPOSE_PROJECT_NAME} # Two projects on one engine leave each other's sandboxes alone.
    DRYDOCK_CPU: ${DRYDOCK_CPU:-}
    DRYDOCK_MEMORY: ${DRYDOCK_MEMORY:-}

x-engine: &engine ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

x-after-secrets: &after-secrets
  restart: unless-stopped
  depends_on: {secrets: {condition: service_completed_successfully}}

services:
  gateway:
    <<: *control
    command: [serve, gateway, --listen, "0.0.0.0:8080"]
    environment: # The last two are for commands, such as: docker compose exec gateway drydock console
      <<: *control-environment
      DRYDOCK_URL: http://127.0.0.1:8080
      DRYDOCK_TOKEN_FILE: /secrets/admin-token
    ports: ["${DRYDOCK_PORT:-127.0.0.1:8080}:8080"]
    volumes: ["gateway-secrets:/secrets:ro"]
  scheduler:
    <<: *control
    command: [serve, scheduler, --listen, "0.0.0.0:8080"]
    volumes: ["scheduler-secrets:/secrets:ro"]
  materializer:
    <<: *sandboxing
    command: [serve, materializer, --listen, "0.0.0.0:8080"]
    volumes: ["materializer-secrets:/secrets:ro", *engine]
  executor:
    <<: *sandboxing
    command: [serve, executor, --listen, "0.0.0.0:8080"]
    volumes: ["executor-secrets:/secrets:ro", *engine]
  verifier:
    <<: *sandboxing
    command: [serve, verifier, --listen, "0.0.0.0:8080"]
    volumes: ["verifier-secrets:/secrets:ro", *engine]
  collector:
    <<: *service
    command: [serve, collector, --listen, "0.0.0.0:8080"]
    volumes: ["collector-secrets:/secrets:ro"]

  # It runs before all the others, so it is also the one that builds their image.
  secrets:
    image: drydock:local
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: never
    user: "0:0"
    network_mode: none
    entrypoint: [sh, /secrets.sh]
    volumes:
      - ./deploy/compose/secrets.sh:/secrets.sh:ro
      - ./deploy/helm/drydock/files:/nats:ro
      - all-secrets:/secrets/all
      - gateway-secrets:/secrets/gateway
      - scheduler-secrets:/secrets/scheduler
      - materializer-secrets:/secrets/materializer
      - executor-secrets:/secrets/executor
      - verifier-secrets:/secrets/verifier
      - collector-secrets:/secrets/collector
      - nats-secrets:/secrets/nats
      - postgres-secrets:/secrets/postgres
      - minio-secrets:/secrets/minio
      - prometheus-secrets:/secrets/prometheus
      - grafana-secrets:/secrets/grafana

  nats:
    <<: *after-secrets
    image: nats:2-alpine
    command: [nats-server, --config, /secrets/nats.conf]
    healthcheck: {<<: *probe, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8222/healthz"]}
    volumes: ["nats-secrets:/secrets:ro", "nats:/data"]
  postgres:
    <<: *after-secrets
    image: postgres:17-alpine
    environment: {POSTGRES_USER: drydock, POSTGRES_PASSWORD_FILE: /secrets/password}
    healthcheck: {<<: *probe, test: [CMD, pg_isready, -h, 127.0.0.1, -U, drydock]}
    volumes: ["postgres-secrets:/secrets:ro", "postgres:/var/lib/postgresql/data"]
  minio:
    <<: *after-secrets
    image: drydock-minio:local
    build: deploy/minio
    pull_policy: never
    environment: {MINIO_ROOT_USER: drydock, MINIO_ROOT_PASSWORD_FILE: /secrets/password}
    healthcheck: {<<: *probe, test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9000/minio/health/cluster"]}
    volumes: ["minio-secrets:/secrets:ro", "minio:/data"]

  # OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4318 docker compose --profile observe up --detach
  jaeger:
    profiles: [observe]
    image: jaegertracing/all-in-one:1.62.0
    restart: unless-stopped
    environment: {MEMORY_MAX_TRACES: "20000", COLLECTOR_OTLP_HTTP_HOST_PORT: "0.0.0.0:4318"}
  prometheus:
    <<: *after-secrets
    profiles: [observe]
    image: prom/prometheus:v3.5.0
    volumes: ["prometheus-secrets:/secrets:ro", "./deploy/observe/prometheus.yml:/etc/prometheus/prometheus.yml:ro", "prometheus:/prometheus"]
  grafana:
    <<: *after-secrets
    profiles: [observe]
    image: grafana/grafana:12.1.0
    environment: {GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/password, GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboard.json}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana-secrets:/secrets:ro
      - ./deploy/observe/datasources.yml:/etc/grafana/provisioning/datasources/drydock.yml:ro
      - ./deploy/observe/dashboard.json:/etc/grafana/dashboard.json:ro

volumes:
  nats:
  postgres:
  minio:
  prometheus:
  all-secrets:
  gateway-secrets:
  scheduler-secrets:
  materializer-secrets:
  executor-secrets:
  verifier-secrets:
  collector-secrets:
  nats-secrets:
  postgres-secrets:
  minio-secrets:
  prometheus-secrets:
  grafana-secrets:
