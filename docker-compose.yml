# The service on a store, with Prometheus and Grafana. docs/operations.md says how to publish to it.
name: parabel

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Dask's ports run any code sent to them, so these have a network of their own and publish none.
x-cluster: &cluster
  <<: *hardened
  profiles: [cluster]
  build: { context: ., args: { EXTRAS: "[s3,dask]" } }
  healthcheck: { disable: true }
  networks: [cluster]
  tmpfs: [/tmp]

services:
  # Fills an empty store with the demo's synthetic shop. Also runs `publish` and `catalogue`.
  store:
    <<: *hardened
    build: .
    command: [demo, --publish, /store]
    healthcheck: { disable: true }
    tmpfs: [/tmp]
    volumes: [store:/store, kernels:/home/parabel/.cache]

  parabel:
    <<: *hardened
    build: .
    command: [serve, /store]
    environment: [PARABEL_API_KEY, "PARABEL_WORKERS=${WORKERS:-2}"]
    depends_on:
      store: { condition: service_completed_successfully }
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    restart: unless-stopped
    stop_grace_period: 20s
    tmpfs: [/tmp]
    volumes: [store:/store:ro, kernels:/home/parabel/.cache]

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    depends_on: [parabel]
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    restart: unless-stopped
    volumes: [./deploy/prometheus:/etc/prometheus:ro, prometheus:/prometheus]

  grafana:
    image: grafana/grafana:12.1.0
    depends_on: [prometheus]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/parabel.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    restart: unless-stopped
    volumes:
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/parabel.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/parabel.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/parabel.json:ro

  locust:
    <<: *hardened
    profiles: [locust]
    build: { context: ., target: loadtest }
    # --targeting names the columns of the demo's catalogue.
    command: [
      --headless, --only-summary, -H, "http://parabel:8000", -u, "8", -t, 60s,
      --targeting, '{"where": {"markets": "mx", "in_stock": true}, "boost_by": "bid"}',
    ]
    environment: [PARABEL_API_KEY]
    depends_on:
      parabel: { condition: service_healthy }
    tmpfs: [/tmp]

  scheduler:
    <<: *cluster
    entrypoint: [dask, scheduler, --no-dashboard]

  worker:
    <<: *cluster
    entrypoint: [dask, worker, "tcp://scheduler:8786", --memory-limit, "0", --no-dashboard]
    depends_on: [scheduler]
    deploy: { replicas: 2 }
    volumes: [work:/work, kernels:/home/parabel/.cache]

  # Runs `train` on the workers, as docs/scale.md shows.
  trainer:
    <<: *cluster
    command: [train, --help]
    volumes: [work:/work, store:/store, kernels:/home/parabel/.cache]

networks:
  cluster: { internal: true }

volumes:
  work:
  store:
  kernels:
  prometheus:
