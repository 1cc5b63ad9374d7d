# Candidate 4, by val_acc over 3 runs: 0.7253, 0.7127, 0.7147, 0.7267, 0.7267.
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
    name: CiteSeer
trainer:
  max_epochs: 400
