# Two replicas behind nginx, on http://127.0.0.1:8000. See docs/deployment.md.
x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 256
  restart: unless-stopped
  # Longer than the service's deadline, so that requests in flight finish.
  stop_grace_period: 40s

x-replica: &replica
  <<: *confined
  build:
    context: .
    args:
      BASE_IMAGE: ${BASE_IMAGE:-python:3.13-slim}
  init: true
  environment:
    PRIVACY_COST_API_KEYS: ${PRIVACY_COST_API_KEYS:-}
    PRIVACY_COST_CORS_ORIGINS: ${PRIVACY_COST_CORS_ORIGINS:-}
  tmpfs: ["/tmp:size=16m"]
  mem_limit: 1536m

services:
  replica-1: *replica
  replica-2: *replica
  proxy:
    <<: *confined
    image: nginx:1.28-alpine
    user: "101:101"
    entrypoint: ["nginx", "-e", "stderr", "-c", "/etc/privacy-cost/nginx.conf"]
    volumes: ["./deploy/nginx.conf:/etc/privacy-cost/nginx.conf:ro"]
    # Large bodies wait here, so that they can be sent again to the other replica.
    tmpfs: ["/tmp:size=256m,mode=1777"]
    mem_limit: 384m
    ports: ["${PUBLISH:-127.0.0.1:8000}:8080"]
    depends_on:
      replica-1: {condition: service_healthy, restart: true}
      replica-2: {condition: service_healthy, restart: true}
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/healthz"]
      interval: 10s
      timeout: 5s
