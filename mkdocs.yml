site_name: askwise
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_section_style: list
            docstring_options: {warnings: false, warn_missing_types: false}
extra_css: [tables.css]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - Command line: tutorial-cli.md
      - Python: tutorial-python.md
      - A study's estimate: tutorial-study.md
  - Guide:
      - web-app.md
      - tables.md
      - files.md
      - campaigns.md
      - advice.md
      - estimates.md
      - predicting.md
      - decisions.md
      - report.md
      - pitfalls.md
  - How to:
      - how-to/costs.md
      - how-to/vendor-files.md
      - how-to/redcap.md
      - how-to/spss.md
      - how-to/own-model.md
      - how-to/own-strategy.md
      - how-to/serving.md
      - how-to/decision-service.md
      - how-to/cluster.md
  - Methods:
      - methods/surprise.md
      - methods/design.md
      - methods/columns.md
      - methods/correction.md
      - methods/gap-classifier.md
      - methods/advice.md
      - methods/estimates.md
      - methods/decisions.md
      - methods/mdis.md
      - methods/learnpp.md
  - Benchmarks:
      - benchmarks/saving.md
      - benchmarks/safety.md
      - benchmarks/prediction.md
      - benchmarks/advice.md
      - benchmarks/estimates.md
      - benchmarks/decisions.md
      - benchmarks/mdis.md
      - benchmarks/learnpp.md
      - benchmarks/scale.md
  - Look up:
      - reference.md
      - api.md
      - glossary.md
      - architecture.md
