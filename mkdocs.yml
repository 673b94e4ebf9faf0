site_name: exprlab
strict: true
use_directory_urls: false
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from the network.
  prev_next_buttons_location: none
  sticky_navigation: false
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /examples/
nav:
  - Overview: index.md
  - Tutorials: [tutorial.md, tutorial-case-control.md, tutorial-models.md, from-r.md]
  - Every study: [reading.md, design.md, normalize.md, run.md, results.md]
  - Groups: [diff.md, gene-sets.md, clustering.md, unmix.md, markers.md]
  - Time: [rhythm.md, compare.md, timecourse.md, resync.md, wavelet.md]
  - Regulation: [motifs.md, regulators.md, network-inference.md]
  - Models: [model-files.md, attractors.md, fates.md, probabilistic-networks.md, function-classes.md, order.md]
  - Reference: [commands.md, api.md, cluster.md, validation.md, benchmarks.md, CHANGELOG.md]
  - Development: [contributing.md, architecture.md]
