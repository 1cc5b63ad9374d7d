# Candidate 1, by val_acc over 3 runs: 0.7167, 0.7080.
model:
  class_path: NodeMixup
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 200
