# Best of 6 trials: val_acc 0.8340 over 2 runs.
model:
  class_path: Supervised
  init_args:
    dropout: 0.1
    weight_decay: 0.005
    hidden_channels: 32
data:
  init_args:
    name: PubMed
