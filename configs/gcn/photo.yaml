# Best of 10 trials: val_acc 0.9028 over 3 runs.
model:
  class_path: graph_reg.Supervised
  init_args:
    dropout: 0.8
    weight_decay: 0.0002
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Photo
