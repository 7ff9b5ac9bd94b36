# Baitwatch over Kafka on one host. It needs baitwatch.toml and .env: see docs/operations.md.
name: baitwatch

x-environment: &environment
  BAITWATCH_CONFIG: /etc/baitwatch.toml
  BAITWATCH_KAFKA: kafka:19092
  BAITWATCH_DATABASE_URL: postgresql://baitwatch@postgres:5432/baitwatch
  # Outside the URL, a password needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}

x-logging: &logging
  driver: local

x-command: &command
  build: .
  init: true
  environment: *environment
  env_file:
    - path: .env
      required: false
  configs:
    - source: settings
      target: /etc/baitwatch.toml
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging

x-service: &service
  <<: *command
  restart: unless-stopped
  # Time to finish the batch in hand and commit it.
  stop_grace_period: 45s
  depends_on:
    migrate:
      condition: service_completed_successfully
    kafka:
      condition: service_healthy
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; urlopen("http://127.0.0.1:9350/health")
    interval: 15s
    timeout: 15s
    start_period: 60s

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # With no second replica, only the disk keeps an acknowledged post through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    logging: *logging
    healthcheck:
      test:
        - CMD
        - /opt/kafka/bin/kafka-broker-api-versions.sh
        - --bootstrap-server
        - localhost:19092
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    # A failed statement would copy posts into the log, where a delete cannot reach them.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: baitwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    logging: *logging
    healthcheck:
      # Over TCP, because the server that runs during the first set-up answers on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, baitwatch]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *command
    command: [db, migrate]
    restart: on-failure:3
    depends_on:
      postgres:
        condition: service_healthy

  crawler:
    <<: *service
    command: [crawl]

  enrich:
    <<: *service
    command: [worker, enrich]

  classify:
    <<: *service
    command: [worker, classify]

  jobs:
    <<: *service
    command: [worker, jobs]

  web:
    <<: *service
    command: [serve]
    environment:
      <<: *environment
      BAITWATCH_WEB__HOST: 0.0.0.0
      BAITWATCH_WEB__TOKEN: ${BAITWATCH_WEB__TOKEN:?set it in .env}
    ports: ["127.0.0.1:8350:8350"]
    depends_on:
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import socket; socket.create_connection(("127.0.0.1", 8350))
      interval: 15s
      start_period: 60s

configs:
  settings:
    file: ./baitwatch.toml

volumes:
  kafka:
  postgres:
