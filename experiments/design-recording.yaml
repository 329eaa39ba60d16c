description: >-
  The quickest way to the best of eight channels in a synthetic recording.
  Answer it with `specsim design design-recording`.
seed: 1
budget: 1200
channels:
  type: recording
  file: ../channels/synthetic-scan.csv.gz
  band: [868MHz, 869.6MHz]
  width: 200kHz
protocols: [additive, threshold]
deadline: 4min
design:
  success: 90%
  private_against: {aggregators: 2}
  minimize: duration
