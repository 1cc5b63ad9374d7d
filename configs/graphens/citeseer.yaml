# Candidate 1, by val_acc over 3 runs: 0.7307, 0.7187.
model:
  class_path: GraphENS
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
