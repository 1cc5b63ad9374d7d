# Best of 20 trials: val_acc 0.9044 over 3 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.1
    edge_ratio: 0.2
    eta: 0.5
    dropout: 0.5
    weight_decay: 0.0005
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CS
