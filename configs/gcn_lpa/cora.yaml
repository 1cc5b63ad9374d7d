# Candidate 4, by val_acc over 3 runs: 0.8067, 0.8053, 0.8000, 0.8140, 0.8033.
model:
  class_path: GCNLPA
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 64
    dropout: 0.8
    propagation_weight: 1.0
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 400
