# Best of 24 trials: val_acc 0.7540 over 3 runs.
model:
  class_path: graph_reg.SelfTraining
  init_args:
    fallback: false
    dropout: 0.5
    temperature: 0.5
    alpha: 0.5
    weight_decay: 0.002
    hidden_channels: 64
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CiteSeer
