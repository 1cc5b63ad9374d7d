# Candidate 1, by val_acc over 3 runs: 0.6180, 0.5833.
model:
  class_path: Supervised
  init_args:
    backbone: MLP
    backbone_args:
      norm: null
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 200
