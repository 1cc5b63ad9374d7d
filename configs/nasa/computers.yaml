# Best of 20 trials: val_acc 0.8833 over 3 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    fallback: false
    dropout: 0.6
    temperature: 0.5
    alpha: 1.75
    weight_decay: 0.001
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Computers
