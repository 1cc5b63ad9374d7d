# Candidate 2, by val_acc over 3 runs: 0.7153, 0.7280, 0.7240.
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
    name: CiteSeer
trainer:
  max_epochs: 200
