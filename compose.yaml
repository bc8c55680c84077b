# docs/installing.md has the steps.
x-earmark: &earmark
  build: .
  user: "1000:1000" # the owner of ./data
  volumes:
    - ./data:/data
    - /run/avahi-daemon:/run/avahi-daemon:ro # resolves .local names
  environment: {TZ: "${TZ:-UTC}"}
  network_mode: host # the clients reach the daemon on loopback
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0} # a core dump would put the audio held in memory on disk

x-client: &client
  <<: *earmark
  healthcheck: {disable: true}

services:
  earmark: *earmark
  actions:
    <<: *client
    command: actions
  web:
    <<: *client
    command: web
    environment: {TZ: "${TZ:-UTC}", MALLOC_MMAP_THRESHOLD_: 524288} # as in systemd/earmark-web.service
    profiles: [web]
  mqtt:
    <<: *client
    command: mqtt
    profiles: [mqtt]
