# Kafka, two workers, a simulated feed and the dashboard, which is at http://localhost:8080.
#   docker compose -f docker/compose.yaml up --build

name: streamproc

x-streamproc: &streamproc
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["data:/data"] # each worker claims a folder of its own there
  environment: &settings
    STREAMPROC_BROKER: kafka:19092
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.2.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker:
    <<: *streamproc
    restart: unless-stopped
    stop_grace_period: 40s
    deploy:
      replicas: 2
    environment:
      <<: *settings
      STREAMPROC_MODEL: ${STREAMPROC_MODEL:-}
      STREAMPROC_METRICS_HOST: 0.0.0.0
      STREAMPROC_METRICS_PORT: 9464
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 10s
      timeout: 5s
      start_period: 2m

  feed:
    <<: *streamproc
    command:
      - sh
      - -c
      - streamproc simulate --out feed.parquet && exec streamproc publish feed.parquet --speed ${FEED_SPEED:-300}

  dashboard:
    <<: *streamproc
    restart: unless-stopped
    command: [streamproc, dashboard, --host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]

volumes:
  data:
  kafka:
