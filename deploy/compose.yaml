# Put DOMAIN and DATABASE_PASSWORD in a file .env beside this one. See docs/deploying.md.
name: segue

x-settings: &settings
  SEGUE_PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env}
  SEGUE_DATABASE_URL: postgres://segue:${DATABASE_PASSWORD:?Set DATABASE_PASSWORD in .env}@database/segue
  SEGUE_BROKER_URL: redis://broker:6379/0

x-segue: &segue
  init: true
  restart: unless-stopped
  depends_on:
    database: { condition: service_healthy }
    broker: { condition: service_healthy }

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [web]

  web:
    <<: *segue
    build: { context: .., dockerfile: deploy/Dockerfile }
    # Bots need the model keys, which only the workers get.
    command: [serve, --host, 0.0.0.0, --no-chat-worker]
    environment:
      <<: *settings
      SEGUE_STALL_HOURS:
      SEGUE_PROLIFIC_TOKEN:
      SEGUE_MTURK_ENDPOINT:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
    volumes: ["home:/data"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  cpu-worker: &worker
    <<: *segue
    profiles: [cpu]
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: { EXTRAS: "postgres,models" }
    command: [worker, --queue, gpu]
    environment: &worker-environment
      <<: *settings
      SEGUE_API_KEY:
      OPENAI_API_KEY:
      SEGUE_ENDPOINT_CONCURRENCY:
      HF_TOKEN:
    volumes: ["models:/data"]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # Bots' replies. For bots that run a model here, put CHAT_EXTRAS=postgres,models in .env.
  chat-worker:
    <<: *segue
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: { EXTRAS: "${CHAT_EXTRAS:-postgres}" }
    command: [worker, --queue, chat]
    environment:
      <<: *worker-environment
      SEGUE_CHAT_MODELS:
    volumes: ["models:/data"]

  database:
    image: postgres:18
    restart: unless-stopped
    # Its log would otherwise quote failed statements and their values.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: segue
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, segue]
      interval: 5s

  broker:
    image: redis:8
    restart: unless-stopped
    # Its messages only wake workers, so nothing needs saving.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  certificates:
  database:
  home:
  models:
