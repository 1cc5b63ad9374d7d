# Best of 6 trials: val_acc 0.9000 over 2 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.2
    edge_ratio: 0.1
    eta: 0.6
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Photo
