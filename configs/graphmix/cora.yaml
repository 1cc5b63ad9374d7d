# Candidate 2, by val_acc over 3 runs: 0.8287, 0.8340.
model:
  class_path: GraphMix
  init_args:
    fallback: false
    monitor: val/acc
    gamma: 3.0
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 500
