description: >-
  The least energy that finds the right channel over LoRa, where each node may transmit for 36 s in
  any hour. Answer it with `specsim design design-lora`.
seed: 1
budget: 1000
channels:
  type: bernoulli
  idle: [0.55, 0.7, 0.4, 0.8]
sensing: {slot: 100ms}
topology: lora-eu868
energy: {transmit: 120mW, receive: 40mW, sense: 40mW}
patience: 2min
deadline: 45s
design:
  success: 95%
  private_against: {aggregators: 2}
  minimize: energy
  max_runs: 2000
