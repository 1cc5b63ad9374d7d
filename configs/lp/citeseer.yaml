# Candidate 1, by val_acc over 3 runs: 0.5160, 0.5060, 0.5000, 0.4760.
model:
  class_path: LabelPropagation
  init_args:
    alpha: 0.99
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 1
