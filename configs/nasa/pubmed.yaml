# Best of 24 trials: val_acc 0.8413 over 3 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    fallback: false
    dropout: 0.1
    temperature: 0.7
    alpha: 0.4
    weight_decay: 0.01
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: PubMed
    scaling: auto
