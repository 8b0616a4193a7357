apiVersion: 1
providers:
  - name: voronoid
    type: file
    options:
      path: /etc/grafana/dashboards
