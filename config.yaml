# earmark's config. Every section is optional, and paths start from this file's folder.
# After an edit: `earmark check`, then `earmark reload`. docs/config.md has every key.

# host: kitchen                      # this listener's name in messages; the hostname if left out

input:
  # device: USB                      # part of a name from `earmark devices`; the default input if left out
  # url: rtsp://camera.local/stream  # a camera's sound, in place of a microphone
  # channel: 1                       # of a device with several; a healthy one if left out

# inputs:                            # several, in place of `input:`
#   hall: {device: USB}
#   porch: {url: "rtsp://camera.local/stream"}

# Sounds that start and end. `earmark record event doorbell` records one and adds it here.
events:
  # doorbell:
  #   examples: [sounds/doorbell]    # files, folders or globs: one to five takes
  #   counter_examples: [sounds/not-doorbell]  # sounds that it was mistaken for
  #   sensitivity: 0.5               # 0 to 1: higher misses less, and gives more false alarms
  #   cooldown_s: 0                  # seconds in which it does not fire again
  #   enabled: true                  # false keeps the class, and does not listen for it
  # dog:
  #   label: Dog                     # with no takes: see `earmark labels`

# Surroundings that last. Ten seconds of each are enough.
scenes:
  # cooking:
  #   examples: [sounds/cooking.m4a]

# The ordinary sound of the place, which must not fire.
# background: [sounds/background]

# actions:                           # for `earmark actions`
#   - {when: doorbell, notify_file: secrets/phone}

# keep:
#   days: 90                         # of history; 0 keeps none
#   clips: false                     # true saves the audio of each detection

# publish:
#   endpoint: tcp://127.0.0.1:5559   # not encrypted, so only loopback or ipc://

# history_s: 300                     # audio kept in memory only, for `record --last` and `mark`; 0 turns it off
# state_dir: state                   # caches, safe to delete; your cache folder if left out

# mqtt:                              # for `earmark mqtt`
#   host: broker.local
#   credentials_file: secrets/mqtt
#   controls: true                   # false takes no commands from the broker

# web:                               # for `earmark web`
#   listen: 127.0.0.1:8559           # 0.0.0.0:8559 opens the page to the home network
#   ntfy_server: https://ntfy.sh     # for the page's "Notify my phone"
