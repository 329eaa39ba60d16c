description: >-
  Which channel to pick, from a recording of the spectrum.
# The bundled recording is synthetic. Use your own with --set channels.file=scan.csv
seed: 1
runs: 10
budget: 1500
channels:
  type: recording
  file: ../channels/synthetic-scan.csv.gz
protocols: [plain, additive, threshold]
