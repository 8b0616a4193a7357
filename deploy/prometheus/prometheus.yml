global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  - job_name: voronoid # the alert VoronoidDown looks for this name
    authorization:
      credentials_file: /run/voronoid/prometheus/token
    static_configs:
      - targets: ["voronoid:9464"]
