# Candidate 1, by val_acc over 3 runs: 0.7960, 0.7953.
model:
  class_path: NodeMixup
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 200
