# Serves the synthetic demo. For your own model, mount it and change the command:
#   command: [serve, /models/ads.parabel]
#   volumes: [./ads.parabel:/models/ads.parabel:ro]
services:
  parabel:
    build: .
    command: [demo]
    ports:
      - "127.0.0.1:${PORT:-8000}:8000"
