# Put POSTGRES_PASSWORD, SECRET_KEY and LOADBAY_ENCRYPTION_KEYS in deploy/.env, then: docker compose up --detach
name: loadbay

x-loadbay: &loadbay
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgresql://loadbay@postgres/loadbay
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    CELERY_BROKER_URL: redis://redis/0
    SECRET_KEY: ${SECRET_KEY:?}
    LOADBAY_ENCRYPTION_KEYS: ${LOADBAY_ENCRYPTION_KEYS:?}
  volumes: ["home:/var/lib/loadbay"]
  init: true
  restart: unless-stopped
  depends_on:
    release: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: loadbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck: {test: pg_isready --host 127.0.0.1 --username loadbay, interval: 2s, retries: 30}
    restart: unless-stopped
  redis:
    image: redis:7
    command: ["redis-server", "--save", ""]
    restart: unless-stopped
  release:
    <<: *loadbay
    command: loadbay migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *loadbay
    command: gunicorn project.wsgi --bind 0.0.0.0:8000 --workers 2 --threads 8 --no-control-socket
    ports: ["127.0.0.1:8000:8000"]
  batches:
    <<: *loadbay
    command: celery --app project.celery worker --queues loadbay.batches
  short:
    <<: *loadbay
    command: celery --app project.celery worker --queues loadbay.short --concurrency 2
  sweep:
    <<: *loadbay
    command: celery --app project.celery worker --queues loadbay.sweep --concurrency 1
  beat:
    <<: *loadbay
    command: celery --app project.celery beat
  listen:
    <<: *loadbay
    command: loadbay listen

volumes:
  database:
  home:
