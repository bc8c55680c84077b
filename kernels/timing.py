"""The sample counts that every stage shares. Importing this is free."""

RATE = 16_000
FRAME = 320  # samples between spectra: 20 ms
HOP_FRAMES = 12
HOP = HOP_FRAMES * FRAME  # samples between decisions: 0.24 s
