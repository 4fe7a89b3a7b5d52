- id: derive-check
  name: derive check
  description: Find the wrong steps in the mathematics of Markdown, Jupyter and LaTeX notes.
  entry: derive check
  language: python
  files: (?i)\.(md|markdown|qmd|rmd|ipynb|tex)$
