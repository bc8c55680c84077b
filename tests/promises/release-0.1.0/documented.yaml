input:
  url: rtsp://viewer:PASSWORD@192.168.1.20:554/stream2
---
host: porch
input: {url: "rtsp://viewer:PASSWORD@192.168.1.20/stream2"}
publish: {endpoint: "tcp://127.0.0.1:5561"}
---
host: kitchen
input:
  device: USB
events:
  doorbell:
    examples: [sounds/doorbell]
  washer done:
    examples: [sounds/washer/*.m4a]
    counter_examples: [sounds/microwave.wav]
    cooldown_s: 60
scenes:
  cooking:
    examples: [sounds/cooking.m4a]
background: [sounds/background]
---
encoders: [builtin, ~/encoders/yamnet]
---
input:
  device: USB
---
host: hall
mqtt:
  host: homeassistant.local
  credentials_file: secrets/mqtt
---
web:
  listen: 0.0.0.0:8559
