site_name: vision-engine
theme:
  name: readthedocs
  highlightjs: false        # It would be fetched from another site.
  navigation_depth: 2
use_directory_urls: false   # The pages then also open from a folder.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            separate_signature: true
            show_signature_annotations: true
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]

nav:
  - index.md
  - Tutorials:
      - tutorials/basketball.md
      - tutorials/webcam.md
      - tutorials/two-machines.md
      - tutorials/first-node.md
  - Guides:
      - pipelines.md
      - python.md
      - writing-nodes.md
      - video.md
      - console.md
      - tracking.md
      - balls.md
      - shots.md
      - counting.md
      - motion.md
      - metres.md
      - rigs.md
      - sending.md
      - deployment.md
      - segmenting.md
      - cropping.md
      - super-resolution.md
      - clustering.md
  - Reference:
      - nodes.md
      - api.md
      - outputs.md
      - performance.md
      - architecture.md
      - terms.md
