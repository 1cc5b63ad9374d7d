# Candidate 1, by val_acc over 3 runs: 0.7427, 0.7180.
model:
  class_path: Supervised
  init_args:
    backbone: APPNP
    monitor: val/acc
    weight_decay: 0.005
    hidden_channels: 64
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 500
