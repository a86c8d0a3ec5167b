apiVersion: 1
providers:
  - name: parabel
    type: file
    options: { path: /etc/grafana/dashboards }
