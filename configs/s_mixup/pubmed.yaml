# Best of 24 trials: val_acc 0.8453 over 3 runs.
model:
  class_path: graph_reg.SMixup
  init_args:
    fallback: false
    pool_ratio: 0.1
    edge_ratio: 0.3
    eta: 0.1
    weight_decay: 0.01
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: PubMed
    scaling: auto
