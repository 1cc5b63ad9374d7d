# Best of 12 trials: val_acc 0.7280 over 3 runs.
model:
  class_path: Supervised
  init_args:
    dropout: 0.9
    weight_decay: 0.005
    hidden_channels: 64
data:
  init_args:
    name: CiteSeer
