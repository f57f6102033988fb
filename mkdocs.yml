# `make docs` builds the manual into build/site. docs/site_hooks.py adds the menu and what is generated.
site_name: switchboard
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages also open as plain files
hooks: [docs/site_hooks.py]
extra_css: [docs/site.css]

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false # which would be fetched from the network
  features: [content.code.copy, navigation.tabs, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 4 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/site_hooks.py]
            docstring_options: { warnings: false } # two names may share one description
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            group_by_category: false
            heading_level: 2
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            show_attribute_values: false
            show_overloads: false
