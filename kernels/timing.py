"""The sample counts that every stage shares. Importing this is free."""

RATE = 16_000
FRAME = 320  # samples between spectra: 20 ms
HOP_FRAMES = 12
HOP = HOP_FRAMES * FRAME  # samples between measurements: 0.24 s
TICK_HOPS = 2
TICK = TICK_HOPS * HOP  # samples between decisions: 0.48 s. Waking with cold caches costs more than the work does
