# Set POSTGRES_PASSWORD, REDIS_PASSWORD and SHADEFUZZ_ADMIN_TOKEN in .env first: docs/deployment.md shows how.
name: shadefuzz

x-environment: &environment
  SHADEFUZZ_DATABASE_URL: postgresql://shadefuzz:${POSTGRES_PASSWORD:?set it in .env}@postgres/shadefuzz
  SHADEFUZZ_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
  SHADEFUZZ_PUBLIC_URL: ${SHADEFUZZ_PUBLIC_URL:-http://127.0.0.1:8000}
  SHADEFUZZ_RETENTION_DAYS: ${SHADEFUZZ_RETENTION_DAYS:-14}

x-part: &part
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-pulse: &pulse
  test: [CMD-SHELL, "find /tmp/pulse -mmin -1 | grep -q ."]
  interval: 15s
  start_period: 60s

x-gpu-worker: &gpu-worker
  <<: *part
  command: [worker, --pulse, /tmp/pulse]
  stop_grace_period: 2m
  healthcheck: *pulse
  # The locks that keep workers on one GPU apart are the host's.
  volumes: ["/run/lock:/run/lock"]

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: shadefuzz
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, shadefuzz]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 3s
      retries: 20

  migrate:
    <<: *part
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *part
    command: [api, --host, 0.0.0.0]
    environment:
      <<: *environment
      SHADEFUZZ_ADMIN_TOKEN: ${SHADEFUZZ_ADMIN_TOKEN:?set it in .env}
      # A proxy on the host reaches the container from Docker's own network.
      SHADEFUZZ_PROXIES: ${SHADEFUZZ_PROXIES:-172.16.0.0/12}
    ports: ["${SHADEFUZZ_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 15s
      start_period: 30s

  scheduler:
    <<: *part
    command: [scheduler, --pulse, /tmp/pulse]
    healthcheck: *pulse

  worker:
    <<: *part
    command: [worker, --pulse, /tmp/pulse]
    stop_grace_period: 2m
    healthcheck: *pulse

  # For NVIDIA's GPUs, with its container toolkit on the host.
  worker-gpu:
    <<: *gpu-worker
    profiles: [gpu]
    runtime: nvidia
    environment:
      <<: *environment
      NVIDIA_VISIBLE_DEVICES: all
      NVIDIA_DRIVER_CAPABILITIES: graphics,compute,utility

  # For AMD's and Intel's. RENDER_GROUP is the number of the group that owns /dev/dri/renderD128.
  worker-dri:
    <<: *gpu-worker
    profiles: [dri]
    devices: ["/dev/dri:/dev/dri"]
    group_add: ["${RENDER_GROUP:-video}"]

volumes:
  postgres:
  redis:
