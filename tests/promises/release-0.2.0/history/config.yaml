# Every key of release 0.2.0 but `actions`, `input` and `label`.
host: hall
inputs:
  hall: {device: USB, channel: 2}
  porch: {url: "rtsps://camera.local/stream", verify_certificate: false}
events:
  doorbell:
    examples: [sounds/doorbell]
    counter_examples: [sounds/not-doorbell]
    sensitivity: 0.6
    cooldown_s: 5
    inputs: [porch]
  microwave: {examples: sounds/microwave}
scenes:
  rain: {examples: [sounds/rain.wav], inputs: [hall]}
background: [sounds/background]
encoders: [builtin]
keep: {days: 3650, clips: true}
history_s: 120
state_dir: state
publish:
  endpoint: tcp://127.0.0.1:5561
  remote: {endpoint: "tcp://*:5562", clients: [laptop]}
mqtt:
  host: broker.local
  port: 8884
  credentials_file: secrets/mqtt
  tls: true
  ca_file: secrets/ca.pem
  discovery_prefix: discovered
web: {listen: "0.0.0.0:8560"}
