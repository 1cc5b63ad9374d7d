# Best of 6 trials: val_acc 0.9533 over 2 runs.
model:
  class_path: Supervised
  init_args:
    dropout: 0.6
    weight_decay: 0.001
    hidden_channels: 32
data:
  init_args:
    name: Physics
