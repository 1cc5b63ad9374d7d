# Best of 20 trials: val_acc 0.8900 over 3 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    fallback: false
    dropout: 0.1
    temperature: 0.7
    alpha: 0.25
    weight_decay: 0.0001
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Computers
