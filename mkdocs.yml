site_name: derive-math
site_description: Machine-learning mathematics that checks itself.
# Pages link to files, so that the built site also opens with no server.
use_directory_urls: false

theme:
  name: material
  # Material would fetch its fonts from the network.
  font: false
  icon:
    logo: material/check-decagram
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.top
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle:
        icon: material/weather-night
        name: Switch to dark
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle:
        icon: material/weather-sunny
        name: Switch to light

extra_css: [prompts.css]

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - derive.site
  - admonition
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false

nav:
  - Start:
      - Home: index.md
      - tutorial.md
  - The course:
      - course/learning.md
      - course/derivative.md
      - course/taylor.md
      - course/gradients.md
      - course/convexity.md
      - course/descent.md
      - course/newton.md
      - course/probability.md
      - course/likelihood.md
      - course/bayes.md
      - course/risk.md
      - course/bias-variance.md
      - course/regularisation.md
      - slips.md
      - glossary.md
  - Guides:
      - checking.md
      - deriving.md
      - analysis.md
      - estimating.md
      - notes.md
      - lambdify.md
      - losses.md
      - boosting.md
      - focal-loss.md
      - testing.md
      - minimising.md
      - fitting.md
      - curve-fitting.md
      - publishing.md
  - Reference:
      - api.md
      - trust.md
      - benchmarks.md
      - architecture.md
