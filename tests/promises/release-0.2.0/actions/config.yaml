events:
  bell: {examples: sounds/bell}
scenes:
  shower: {examples: sounds/shower}
inputs:
  bath: {device: USB}
actions:
  - when: shower
    run: [light, "on"]
  - when: shower
    inputs: [bath]
    for_s: 600
    run: [fan, "on"]
    timeout_s: 5
  - when: [bell, deaf]
    notify: [json://127.0.0.1:9/hook]
    notify_file: secrets/phone
    message: "{name} {input} {time} {confidence} {problem} {room}"
