# Best of 12 trials: val_acc 0.7853 over 3 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    fallback: false
    dropout: 0.5
    temperature: 0.5
    alpha: 0.5
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: Cora
    split: few_label
    train_per_class: 5
