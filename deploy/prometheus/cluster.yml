# In place of prometheus.yml, for a cluster. docs/cluster.md explains it.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml, alerts.yml]

scrape_configs:
  - job_name: voronoid # the alert VoronoidDown looks for this name
    authorization: &token
      type: Bearer # discovery has no default for it
      credentials_file: /run/voronoid/prometheus/token
    http_sd_configs:
      - url: http://voronoid:9464/workers # any worker, so best a name that stands for all
        refresh_interval: 15s
        authorization: *token
    # A model's counters move with it, so each must stay one series. Otherwise, when a model came back to a worker,
    # rate() would count what it did elsewhere twice.
    metric_relabel_configs:
      - source_labels: [__name__, model]
        regex: voronoid_\w+_total;.+
        target_label: instance
        replacement: cluster
