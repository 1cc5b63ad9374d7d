# Best of 12 trials: val_acc 0.7000 over 3 runs.
model:
  class_path: NASA
  init_args:
    dropout: 0.2
    temperature: 0.6
    alpha: 1.0
data:
  init_args:
    name: CiteSeer
    split: few_label
    train_per_class: 5
