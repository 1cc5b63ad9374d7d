# Best of 6 trials: val_acc 0.8433 over 2 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.4
    edge_ratio: 0.4
    eta: 0.9
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Computers
