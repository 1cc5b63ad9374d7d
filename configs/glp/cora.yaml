# Candidate 2, by val_acc over 3 runs: 0.8153, 0.8160, 0.8107.
model:
  class_path: GLP
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 16
    filter: ar
    strength: 10
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 200
