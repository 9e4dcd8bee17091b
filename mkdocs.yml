site_name: phasecast
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
extra_css: [tables.css]
nav:
  - index.md
  - tutorial.md
  - Guides:
      - models.md
      - forecasting.md
      - distribution.md
      - machines.md
      - own-models.md
      - many-series.md
      - analysis.md
      - discovery.md
      - monitoring.md
      - reports.md
      - conceptors.md
      - coevolution.md
      - pitfalls.md
  - Reference:
      - command-line.md
      - api.md
      - files.md
      - model-files.md
      - architecture.md
  - Results:
      - benchmarks.md
      - timing.md
      - reproduce-conceptors.md
      - reproduce-coevolution.md
