site_name: emr-gym
site_description: Gymnasium environments and agents for learning what to remember
site_dir: build/site
strict: true
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            docstring_section_style: list # A table would guess which arguments are required. The signature says.
            separate_signature: true
            merge_init_into_class: true
            inherited_members: true
            members_order: source
            filters: ["!^_", "^__call__$"]
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}

nav:
  - Begin:
      - index.md
      - tutorial.md
      - terms.md
      - environment.md
  - Tasks and their results:
      - bookings.md
      - triviaqa.md
      - text.md
      - worlds.md
      - video.md
  - Train:
      - training.md
      - own-data.md
      - sb3.md
      - policies.md
      - solvers.md
  - Test an idea:
      - suite.md
      - experiments.md
      - replays.md
      - extending.md
  - Use the memory:
      - assistants.md
      - online.md
  - Check a figure:
      - results.md
      - paper.md
      - speed.md
  - api.md
  - The project:
      - contributing.md
      - changelog.md
      - benchmarks.md
