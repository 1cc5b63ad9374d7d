# Candidate 2, by val_acc over 3 runs: 0.7960, 0.8067.
model:
  class_path: NodeMixup
  init_args:
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
