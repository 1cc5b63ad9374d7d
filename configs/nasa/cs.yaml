# Best of 6 trials: val_acc 0.9067 over 2 runs.
model:
  class_path: NASA
  init_args:
    fallback: false
    dropout: 0.6
    temperature: 0.5
    alpha: 0.3
data:
  init_args:
    name: CS
