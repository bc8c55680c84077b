events:
  Türklingel:
    examples: [sounds/bell, phone/q.wav]
    sensitivity: 0.7
  any: {examples: [sounds/knock/k.wav], label: Knock, counter_examples: [sounds/any/counter-examples]}
  oven:
    examples: [sounds/timer]
scenes:
background: [sounds/background]
