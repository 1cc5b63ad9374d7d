# Best of 6 trials: val_acc 0.7840 over 2 runs.
model:
  class_path: NASA
  init_args:
    fallback: false
    dropout: 0.6
    temperature: 0.5
    alpha: 1.0
data:
  init_args:
    name: PubMed
    split: few_label
    train_per_class: 5
