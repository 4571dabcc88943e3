name: visionclt
channels: [conda-forge]
dependencies:
  - python>=3.11,<3.15
  - make
  - pip
  - pip:
      - -e .[dev]
