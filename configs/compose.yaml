# Three nodes on one machine. docs/install.md has the steps.
#
#   export CRAWLER_TOKEN=$(openssl rand -hex 16)
#   docker compose -f configs/compose.yaml up --build --detach
#   docker compose -f configs/compose.yaml exec alpha crawler add https://example.org/
#   docker compose -f configs/compose.yaml exec alpha crawler dashboard

name: crawler

x-node: &node
  build:
    context: ..
    dockerfile: configs/Dockerfile
  environment:
    CRAWLER_TOKEN: ${CRAWLER_TOKEN:?set it to a long random secret, the same each time}
    # A node that was stopped, has left or has finished idles, as it would be started again if it exited.
    CRAWLER_PARK: "on"
  # Unlike on-failure, this also starts the nodes after a reboot.
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  alpha:
    <<: *node
    command: [start, --name, alpha, --advertise, alpha]
    ports: ["127.0.0.1:7448:7448"]
    volumes: ["alpha:/data"]

  beta:
    <<: *node
    command: [start, --name, beta, --advertise, beta, --join, alpha, --dashboard, ":7450"]
    depends_on: [alpha]
    ports: ["127.0.0.1:7450:7450"]
    volumes: ["beta:/data"]

  gamma:
    <<: *node
    command: [start, --name, gamma, --advertise, gamma, --join, alpha, --dashboard, ":7452"]
    depends_on: [alpha]
    ports: ["127.0.0.1:7452:7452"]
    volumes: ["gamma:/data"]

volumes:
  alpha:
  beta:
  gamma:
