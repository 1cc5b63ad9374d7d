# Best of 6 trials: val_acc 0.9500 over 2 runs.
model:
  class_path: NASA
  init_args:
    fallback: false
    dropout: 0.5
    temperature: 0.5
    alpha: 0.5
data:
  init_args:
    name: Physics
