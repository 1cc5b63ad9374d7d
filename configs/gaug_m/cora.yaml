# Candidate 3, by val_acc over 3 runs: 0.7987, 0.8027, 0.8100.
model:
  class_path: GAugM
  init_args:
    removed: 0.02
    added: 0.57
    monitor: val/acc
    dropout: 0.8
    hidden_channels: 64
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 300
