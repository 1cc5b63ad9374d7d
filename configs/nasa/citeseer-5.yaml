# Best of 12 trials: val_acc 0.6880 over 3 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    fallback: false
    dropout: 0.5
    temperature: 0.6
    alpha: 0.6
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CiteSeer
    split: few_label
    train_per_class: 5
