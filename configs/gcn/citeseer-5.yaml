# Best of 12 trials: val_acc 0.6013 over 3 runs.
model:
  class_path: Supervised
  init_args:
    dropout: 0.6
    weight_decay: 0.001
    hidden_channels: 64
data:
  init_args:
    name: CiteSeer
    split: few_label
    train_per_class: 5
