description: >-
  The quickest way to the best of eight channels in a synthetic recording.
  Answer it with `specsim design design-recording`.
# Use your own with --set channels.file=scan.csv --set channels.band=null
seed: 1
budget: 2000
channels:
  type: recording
  file: ../channels/synthetic-scan.csv.gz
  band: [868MHz, 869.6MHz]
protocols: [additive, threshold]
deadline: 4min
design:
  success: 90%
  private_against: {aggregators: 2}
  minimize: duration
