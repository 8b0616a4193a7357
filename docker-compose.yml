# docker compose up, or with traffic: docker compose --profile demo up
# docs/deploy.md says how to read the credentials that the first start makes.
name: voronoid

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-voronoid: &voronoid
  <<: *confined
  build: {context: ., dockerfile: deploy/Dockerfile}
  init: true # so that signals also end a process that has no handler for them yet

services:
  credentials:
    <<: *voronoid
    entrypoint: [python, /opt/voronoid/credentials.py, /run/voronoid]
    restart: "no"
    network_mode: none
    healthcheck: {disable: true}
    volumes:
      - server-credentials:/run/voronoid/server
      - prometheus-credentials:/run/voronoid/prometheus
      - grafana-credentials:/run/voronoid/grafana
      - demo-credentials:/run/voronoid/demo

  voronoid:
    <<: *voronoid
    command: [--tokens, /run/voronoid/server/tokens.toml] # more flags of `voronoid serve` go here
    depends_on: &after-credentials
      credentials: {condition: service_completed_successfully}
    stop_grace_period: 30s # longer than the server's --grace
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes:
      - models:/var/lib/voronoid
      - kernels:/var/cache/voronoid
      - server-credentials:/run/voronoid/server

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=10GB
      - --storage.tsdb.retention.time=15d
      - --web.listen-address=0.0.0.0:9090
      # By default, a page of any site may read the API, which has no password.
      - --web.cors.origin=none
    depends_on: *after-credentials
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
      - prometheus-credentials:/run/voronoid/prometheus:ro

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/voronoid/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/voronoid.json
      # Without this, a quotation mark in a model's name breaks the queries.
      GF_FEATURE_TOGGLES_ENABLE: prometheusSpecialCharsInLabelValues
      # Each of these would reach another host.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    depends_on: *after-credentials
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - grafana-credentials:/run/voronoid/grafana:ro

  demo:
    <<: *voronoid
    profiles: [demo]
    entrypoint: [sh, -c, 'VORONOID_TOKEN=$$(cat /run/voronoid/demo/token) exec voronoid demo --live "$$@"', demo]
    command: [--server, "voronoid:50051"]
    depends_on:
      voronoid: {condition: service_healthy}
    healthcheck: {disable: true}
    volumes:
      - demo-credentials:/run/voronoid/demo:ro

volumes:
  models:
  kernels:
  prometheus:
  grafana:
  server-credentials:
  prometheus-credentials:
  grafana-credentials:
  demo-credentials:
