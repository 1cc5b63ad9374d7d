# Best of 12 trials: val_acc 0.7747 over 3 runs.
model:
  class_path: NASA
  init_args:
    dropout: 0.4
    temperature: 0.2
    alpha: 0.7
data:
  init_args:
    name: Cora
    split: few_label
    train_per_class: 5
