"""The bridge from a daemon to an MQTT broker and Home Assistant."""
