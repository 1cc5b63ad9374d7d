# Best of 24 trials: val_acc 0.8413 over 3 runs.
model:
  class_path: graph_reg.Supervised
  init_args:
    dropout: 0.3
    weight_decay: 0.02
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: PubMed
    scaling: auto
