site_name: phasecast
strict: true
use_directory_urls: false  # so that the pages also open straight from the folder
theme:
  name: material
  font: false  # the site loads nothing from another host
  palette:
    primary: blue grey
    accent: blue
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [style.css]
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            extensions: [docs/api/definitions.py]
            filters: ["!^_"]
            line_length: 1000  # a signature wraps in the browser, which spares a formatter
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_symbol_type_heading: true
nav:
  - Overview: index.md
  - tutorial.md
  - concepts.md
  - gallery.md
  - What comes next:
      - forecasting.md
      - models.md
      - distribution.md
      - machines.md
      - fields.md
      - many-series.md
      - own-models.md
      - pitfalls.md
  - What law is behind it:
      - analysis.md
      - discovery.md
      - drivers.md
  - Has it changed:
      - monitoring.md
  - The two papers:
      - conceptors.md
      - reproduce-conceptors.md
      - coevolution.md
      - reproduce-coevolution.md
  - Reference:
      - command-line.md
      - files.md
      - reports.md
      - model-files.md
      - Python API:
          - Overview: api.md
          - api/forecasters.md
          - api/backtests.md
          - api/analysis.md
          - api/discovery.md
          - api/monitoring.md
          - api/conceptors.md
          - api/evolution.md
          - api/files.md
          - api/own-models.md
          - api/systems.md
          - api/reservoirs.md
      - benchmarks.md
      - timing.md
      - architecture.md
