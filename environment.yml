name: visionclt
channels: [conda-forge]
dependencies:
  - python>=3.11
  - make
  - pip
  - pip:
      - -e .[dev]
