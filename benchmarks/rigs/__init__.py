"""Real parts that benchmarks and tests run earmark against: a microphone, cameras and a daemon."""
