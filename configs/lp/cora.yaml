# Candidate 2, by val_acc over 3 runs: 0.6920, 0.7020, 0.6960, 0.6880.
model:
  class_path: LabelPropagation
  init_args:
    alpha: 0.95
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 1
