# Candidate 1, by val_acc over 2 runs: 0.7990, 0.7990.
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
    name: PubMed
trainer:
  max_epochs: 500
