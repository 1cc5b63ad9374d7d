# Best of 20 trials: val_acc 0.9600 over 3 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.4
    edge_ratio: 0.4
    eta: 0.9
    dropout: 0.4
    weight_decay: 0.0002
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Physics
