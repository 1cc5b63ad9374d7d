# Candidate 1, by val_acc over 3 runs: 0.7300, 0.7113, 0.7167.
model:
  class_path: GAugM
  init_args:
    removed: 0.0
    added: 0.46
    monitor: val/acc
    weight_decay: 0.0005
    hidden_channels: 128
    backbone_args:
      input_dropout: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 200
