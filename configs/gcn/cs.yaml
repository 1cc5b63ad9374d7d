# Best of 10 trials: val_acc 0.9059 over 3 runs.
model:
  class_path: graph_reg.Supervised
  init_args:
    dropout: 0.7
    weight_decay: 0.002
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CS
