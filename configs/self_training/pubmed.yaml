# Best of 24 trials: val_acc 0.8507 over 3 runs.
model:
  class_path: graph_reg.SelfTraining
  init_args:
    fallback: false
    dropout: 0.4
    temperature: 0.2
    alpha: 0.8
    weight_decay: 0.01
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: PubMed
    scaling: auto
