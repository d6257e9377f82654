site_name: calmmm
site_description: Experiment-calibrated Bayesian marketing mix models
# Plain .html links, so that the built site also opens from a folder.
use_directory_urls: false

theme:
  name: material
  font: false  # The theme's own fonts come from another host.
  palette: {primary: blue grey, accent: blue}
  features: [content.code.copy, navigation.footer, navigation.sections]

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Data: data.md
      - Files: files.md
      - The model: model.md
      - Priors: priors.md
      - Lift tests: experiments.md
      - Health checks: checks.md
      - Validation: validation.md
      - Results: results.md
      - Budgets: budgets.md
      - Refits: refits.md
      - Studies: studies.md
      - Your own curves: components.md
  - Coming from:
      - Meridian: meridian.md
      - Robyn: robyn.md
      - PyMC-Marketing: pymc-marketing.md
  - Reference:
      - Config, command and files: config.md
      - Python: api.md
      - Benchmarks: benchmarks.md
  - For contributors:
      - Contributing: contributing.md
      - Architecture: architecture.md

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/site_hooks.py]
watch: [README.md, calmmm]
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 4}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # The source is read and never imported, so the build loads no TensorFlow.
            allow_inspection: false
            docstring_style: google
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
