# Best of 12 trials: val_acc 0.7520 over 3 runs.
model:
  class_path: Supervised
  init_args:
    dropout: 0.7
    weight_decay: 0.001
    hidden_channels: 64
data:
  init_args:
    name: Cora
    split: few_label
    train_per_class: 5
