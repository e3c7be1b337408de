# A whole mail service on one host. Run ./setup.sh first; docs/deploying.md has the rest.
#
# Addresses are fixed because they are trusted or certified: Postfix relays for mailstore's alone,
# mailstore takes LMTP from Postfix's and believes Caddy's forwarded headers, and the driver checks a
# node's by its IP. Every user of the host can reach both networks, from their gateways' addresses.

x-cassandra: &cassandra
  image: cassandra:5.0
  restart: unless-stopped
  stop_grace_period: 2m
  environment:
    MAX_HEAP_SIZE: ${CASSANDRA_HEAP:-2G}
    # Outside /etc/cassandra, whose files the image rewrites.
    JVM_EXTRA_OPTS: -Dcassandra.config=file:///etc/mailstore/cassandra.yaml
  secrets: [cassandra.pem, internode.crt, internode.pem]
  healthcheck:
    test: ["CMD-SHELL", "ss -Hltn 'sport = 9042' | grep -q ."]
    interval: 5s
    start_period: 10m

x-mailstore: &mailstore
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  secrets: [ca.pem]

x-store: &store
  MAILSTORE_STORE: cassandra://mailstore:${STORE_PASSWORD:?run setup.sh}@172.30.1.11,172.30.1.12,172.30.1.13/mailstore?tls_ca=/run/secrets/ca.pem
  AWS_ACCESS_KEY_ID: ${BLOBS_KEY_ID:-}
  AWS_SECRET_ACCESS_KEY: ${BLOBS_SECRET_KEY:-}

services:
  cassandra1:
    <<: *cassandra
    networks: {back: {ipv4_address: 172.30.1.11}}
    volumes:
      - ./cassandra/cassandra.yaml:/etc/mailstore/cassandra.yaml:ro
      - cassandra1:/var/lib/cassandra

  cassandra2:
    <<: *cassandra
    networks: {back: {ipv4_address: 172.30.1.12}}
    volumes:
      - ./cassandra/cassandra.yaml:/etc/mailstore/cassandra.yaml:ro
      - cassandra2:/var/lib/cassandra

  cassandra3:
    <<: *cassandra
    networks: {back: {ipv4_address: 172.30.1.13}}
    volumes:
      - ./cassandra/cassandra.yaml:/etc/mailstore/cassandra.yaml:ro
      - cassandra3:/var/lib/cassandra

  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: [valkey-server, /run/secrets/valkey.conf, --save, "", --maxmemory, 512mb,
              --maxmemory-policy, allkeys-lru]
    secrets: [valkey.conf]
    networks: {back: {ipv4_address: 172.30.1.30}}

  roles:
    <<: *mailstore
    entrypoint: [python, /etc/mailstore/roles.py]
    environment:
      <<: *store
      SUPERUSER_PASSWORD: ${SUPERUSER_PASSWORD:?run setup.sh}
    volumes: ["./cassandra/roles.py:/etc/mailstore/roles.py:ro"]
    networks: {back: {}}
    depends_on:
      cassandra1: {condition: service_healthy}
      cassandra2: {condition: service_healthy}
      cassandra3: {condition: service_healthy}

  # Also runs any other command: docker compose run --rm --no-deps migrate check
  migrate:
    <<: *mailstore
    command: [migrate]
    environment: *store
    networks:
      front: {} # to reach the object store
      back: {}
    depends_on:
      roles: {condition: service_completed_successfully}

  mailstore:
    <<: *mailstore
    restart: unless-stopped
    stop_grace_period: 60s
    command: [serve]
    environment:
      <<: *store
      MAILSTORE_BLOBS: ${BLOBS:-}
      MAILSTORE_WORKERS: ${WORKERS:-2}
      MAILSTORE_WRITE_LEVEL: ${WRITE_LEVEL:-quorum}
      MAILSTORE_READ_LEVEL: ${READ_LEVEL:-quorum}
      MAILSTORE_HOST: 172.30.0.20
      MAILSTORE_LMTP: 172.30.0.20:2424?from=172.30.0.25
      MAILSTORE_SOCKETMAP: 172.30.0.20:2425?from=172.30.0.25
      MAILSTORE_DKIM_KEYS: /var/lib/dkim
      MAILSTORE_RSPAMD: http://172.30.0.32:11334
      MAILSTORE_RSPAMD_PASSWORD: ${RSPAMD_PASSWORD:?run setup.sh}
      MAILSTORE_AUTHSERV_ID: ${MAIL_HOST:?run setup.sh}
      MAILSTORE_METRICS: 172.30.0.20:9464
      MAILSTORE_CACHE: valkey://:${CACHE_PASSWORD:?run setup.sh}@172.30.1.30
      MAILSTORE_RELAY: smtp://172.30.0.25?tls_ca=/run/secrets/ca.pem
      FORWARDED_ALLOW_IPS: 172.30.0.80
      MAILSTORE_IMAPS: 172.30.0.20:1993
      MAILSTORE_SUBMISSIONS: 172.30.0.20:1465
      MAILSTORE_SUBMISSION: 172.30.0.20:1587
      MAILSTORE_MANAGESIEVE: 172.30.0.20:4190
      MAILSTORE_TLS_CERT: /var/lib/certificate/host.pem
      MAILSTORE_TLS_KEY: /var/lib/certificate/host.pem
      MAILSTORE_PUBLIC_HOST: ${MAIL_HOST:?run setup.sh}
      MAILSTORE_PUBLIC_PORTS: imaps=993,submissions=465,submission=587,managesieve=4190
    ulimits: {nofile: 65536}
    volumes:
      - certificate:/var/lib/certificate:ro
      - ./secrets/dkim:/var/lib/dkim
    ports:
      - 127.0.0.1:9464:9464
      - ${LISTEN_ADDRESS:-127.0.0.1}:993:1993
      - ${LISTEN_ADDRESS:-127.0.0.1}:465:1465
      - ${LISTEN_ADDRESS:-127.0.0.1}:587:1587
      - ${LISTEN_ADDRESS:-127.0.0.1}:4190:4190
    networks:
      front: {ipv4_address: 172.30.0.20}
      back: {ipv4_address: 172.30.1.20}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://172.30.0.20:8080/readyz')"]
      interval: 10s
      start_period: 1m
    depends_on:
      migrate: {condition: service_completed_successfully}
      valkey: {condition: service_started}
      certificate: {condition: service_healthy}

  rspamd:
    build: rspamd
    restart: unless-stopped
    environment:
      RSPAMD_PASSWORD: ${RSPAMD_PASSWORD:?run setup.sh}
    volumes:
      - ./rspamd/override.d:/etc/rspamd/override.d:ro
      - ./secrets/dkim:/var/lib/dkim:ro
      - rspamd:/var/lib/rspamd
      - milter:/var/lib/milter
    networks: {front: {ipv4_address: 172.30.0.32}}

  postfix:
    build: postfix
    restart: unless-stopped
    environment:
      MAIL_DOMAIN: ${MAIL_DOMAIN:?run setup.sh}
      MAIL_HOST: ${MAIL_HOST:?run setup.sh}
    volumes:
      - ./postfix:/etc/mailstore:ro
      - postfix:/var/spool/postfix
      - milter:/var/lib/milter
    secrets: [postfix.pem]
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:25:25"]
    networks: {front: {ipv4_address: 172.30.0.25}}
    depends_on:
      rspamd: {condition: service_started}

  caddy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, run, --config, /etc/caddy/Caddyfile, --adapter, caddyfile]
    environment:
      MAIL_HOST: ${MAIL_HOST:?run setup.sh}
      UPSTREAM: 172.30.0.20:8080
      XDG_DATA_HOME: /var/lib
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/var/lib/caddy
    ports:
      - ${LISTEN_ADDRESS:-127.0.0.1}:80:80
      - ${LISTEN_ADDRESS:-127.0.0.1}:443:443
    networks: {front: {ipv4_address: 172.30.0.80}}

  certificate:
    image: caddy:2
    restart: unless-stopped
    command: [sh, /etc/mailstore/share-certificate.sh, /var/lib/caddy, "${MAIL_HOST:?run setup.sh}",
              /var/lib/certificate/host.pem, "10001", /run/secrets/mail-apps.pem]
    volumes:
      - ./share-certificate.sh:/etc/mailstore/share-certificate.sh:ro
      - caddy:/var/lib/caddy:ro
      - certificate:/var/lib/certificate
    secrets: [mail-apps.pem]
    network_mode: none
    healthcheck:
      test: [CMD, test, -s, /var/lib/certificate/host.pem]
      interval: 5s

networks:
  front:
    ipam: {config: [{subnet: 172.30.0.0/24}]}
  back:
    internal: true
    ipam: {config: [{subnet: 172.30.1.0/24, ip_range: 172.30.1.128/25}]}

secrets:
  ca.pem: {file: secrets/ca.pem}
  cassandra.pem: {file: secrets/cassandra.pem}
  internode.crt: {file: secrets/internode.crt}
  internode.pem: {file: secrets/internode.pem}
  mail-apps.pem: {file: secrets/mail-apps.pem}
  postfix.pem: {file: secrets/postfix.pem}
  valkey.conf: {file: secrets/valkey.conf}

volumes:
  cassandra1:
  cassandra2:
  cassandra3:
  caddy:
  certificate:
  milter:
  postfix:
  rspamd:
