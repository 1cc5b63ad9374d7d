# Best of 24 trials: val_acc 0.6053 over 3 runs.
model:
  class_path: graph_reg.Supervised
  init_args:
    dropout: 0.6
    weight_decay: 0.001
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CiteSeer
    split: few_label
    train_per_class: 5
    scaling: row_sum
