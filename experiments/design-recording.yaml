description: >-
  The quickest way to the best of five channels in a synthetic recording.
  Answer it with `specsim design design-recording`.
seed: 1
budget: 1000
channels:
  type: recording
  file: ../channels/synthetic-scan.csv.gz
  band: [868MHz, 869MHz]
  width: 200kHz
protocols: [additive, threshold]
deadline: 4min
design:
  success: 90%
  private_against: {aggregators: 2}
  minimize: duration
  max_runs: 2000
