# Candidate 1, by val_acc over 3 runs: 0.7473, 0.7147.
model:
  class_path: PTA
  init_args:
    monitor: val/acc
    weight_decay: 0.005
    hidden_channels: 64
    dropout: 0.0
    lr: 0.1
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 500
