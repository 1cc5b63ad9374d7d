# Candidate 2, by val_acc over 3 runs: 0.7987, 0.8160, 0.8140.
model:
  class_path: GAugM
  init_args:
    removed: 0.02
    added: 0.57
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
