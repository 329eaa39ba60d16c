site_name: specsim
site_description: A SimPy simulator and plugin for private spectrum access
strict: true
use_directory_urls: false
theme:
  name: mkdocs
  highlightjs: false  # it would be fetched from another site
markdown_extensions:
  - codehilite: {noclasses: true, guess_lang: false}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/first-experiment.md
      - guides/sweeps.md
      - guides/recordings.md
      - guides/cluster.md
      - guides/radios.md
      - guides/backups.md
      - guides/transmit.md
      - guides/reselect.md
      - guides/radar.md
      - guides/rivals.md
      - guides/testbed.md
      - guides/faults.md
      - guides/failing-radios.md
      - guides/trace.md
      - guides/audit.md
      - guides/location.md
      - guides/noise.md
      - guides/policies.md
      - guides/design.md
      - guides/publish.md
      - guides/own-algorithm.md
      - guides/own-protocol.md
      - guides/plugins.md
      - guides/simpy.md
  - Reference:
      - reference/experiments.md
      - reference/keys.md
      - reference/channels.md
      - reference/data-files.md
      - reference/networks.md
      - reference/support.md
      - reference/commands.md
      - reference/python.md
      - reference/results.md
      - reference/columns.md
      - reference/figures.md
      - reference/glossary.md
  - Background:
      - background/algorithms.md
      - background/protocols.md
      - background/blind.md
      - background/operation.md
      - background/search.md
      - background/p-best.md
      - background/privacy.md
      - background/attacks.md
      - background/differential-privacy.md
      - background/paper.md
      - background/performance.md
      - background/architecture.md
