# Prefect on PostgreSQL, a Dask cluster and a Prefect worker. See docs/scheduling.md.
# Only the UI is published, on loopback. Any user of the host can reach a container, so Prefect needs a password
# and Dask a certificate.
name: stretto

x-stretto: &stretto
  # With no `image`, each service's gets a name of its own. Builds that share a tag run at once, and can collide.
  build: { context: .., dockerfile: infra/Dockerfile }
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *stretto
  entrypoint: [with-tls.sh, /var/lib/stretto-tls]
  environment: &client
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: stretto:${PREFECT_PASSWORD:?choose a password for the UI}
  depends_on:
    prefect: { condition: service_healthy }
    scheduler: { condition: service_started }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *stretto
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      # With leases in memory, a restart during a run would keep that schedule's slot taken for ever.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_API_AUTH_STRING: stretto:${PREFECT_PASSWORD}
      PREFECT_HOME: /var/lib/stretto/prefect
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /var/lib/stretto/ui
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
    volumes: [prefect:/var/lib/stretto]
    ports: ["127.0.0.1:4200:4200"]
    networks: [default, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  scheduler:
    <<: *stretto
    entrypoint: [with-tls.sh, /var/lib/stretto-tls]
    command: [dask, scheduler, --host, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    volumes: [tls:/var/lib/stretto-tls]

  # One for each host. Workers in two containers cannot keep out of each other's timings.
  cpu-worker:
    <<: *worker
    hostname: cpu-worker
    command: [worker.sh, cpu, "tls://scheduler:8786", --host, cpu-worker]
    volumes: [cpu-worker:/var/lib/stretto, tls:/var/lib/stretto-tls]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: { context: .., dockerfile: infra/Dockerfile, args: { PACKAGES: "cupy-cuda12x[ctk]" } }
    hostname: gpu-worker
    command: [worker.sh, gpu, "tls://scheduler:8786", --host, gpu-worker]
    volumes: [gpu-worker:/var/lib/stretto, tls:/var/lib/stretto-tls]
    gpus: all

  flows:
    <<: *worker
    command: [prefect-worker.sh]
    environment:
      <<: *client
      STRETTO_FLEET: /fleet/fleet.toml
      STRETTO_OUT: /fleet/results
      STRETTO_SCHEDULER: tls://scheduler:8786
    volumes:
      - ${FLEET_FOLDER:?name the folder that holds fleet.toml}:/fleet
      - flows:/var/lib/stretto
      - tls:/var/lib/stretto-tls

networks:
  database: { internal: true }

volumes: { database: {}, prefect: {}, cpu-worker: {}, gpu-worker: {}, flows: {}, tls: {} }
