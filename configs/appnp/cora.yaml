# Candidate 2, by val_acc over 3 runs: 0.8113, 0.8153.
model:
  class_path: Supervised
  init_args:
    backbone: APPNP
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 300
