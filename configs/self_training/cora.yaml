# Best of 24 trials: val_acc 0.8273 over 3 runs.
model:
  class_path: graph_reg.SelfTraining
  init_args:
    fallback: false
    dropout: 0.2
    temperature: 0.2
    alpha: 0.25
    weight_decay: 0.002
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Cora
