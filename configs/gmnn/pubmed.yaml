# Candidate 2, by val_acc over 2 runs: 0.8170, 0.8330.
model:
  class_path: GMNN
  init_args:
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 400
