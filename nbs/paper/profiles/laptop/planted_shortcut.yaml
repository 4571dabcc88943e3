trials:
  - {mark: checks, own: 1}
  - {mark: text, own: 0}
  - {mark: rings, own: [179, 203], other: [160, 178]}
  - {mark: stripes, own: [160, 178], other: [179, 203]}
  - {mark: dots, own: [52, 68], other: [38, 50]}
limit: 80
audited: 32
tokens: 100000
seed: 2
