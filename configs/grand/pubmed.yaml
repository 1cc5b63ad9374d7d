# Candidate 2, by val_acc over 2 runs: 0.3030, 0.8330, 0.8120.
model:
  class_path: GRAND
  init_args:
    steps: 5
    views: 4
    consistency: 1.0
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
