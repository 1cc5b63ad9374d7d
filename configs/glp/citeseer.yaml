# Candidate 3, by val_acc over 3 runs: 0.7153, 0.7280, 0.7300.
model:
  class_path: GLP
  init_args:
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
