# Candidate 1, by val_acc over 2 runs: 0.7240, 0.7180, 0.7200, 0.7060.
model:
  class_path: LabelPropagation
  init_args:
    alpha: 0.99
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 1
