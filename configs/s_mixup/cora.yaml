# Best of 30 trials: val_acc 0.8220 over 4 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.4
    edge_ratio: 0.1
    eta: 0.3
    dropout: 0.8
    weight_decay: 0.0005
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Cora
