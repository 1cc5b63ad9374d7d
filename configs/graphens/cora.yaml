# Candidate 2, by val_acc over 3 runs: 0.8073, 0.8107.
model:
  class_path: GraphENS
  init_args:
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
