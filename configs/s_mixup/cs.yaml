# Best of 20 trials: val_acc 0.9037 over 3 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.5
    edge_ratio: 0.4
    eta: 0.4
    dropout: 0.1
    weight_decay: 0.0001
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CS
