# Best of 6 trials: val_acc 0.8100 over 2 runs.
model:
  class_path: NASA
  init_args:
    dropout: 0.6
    alpha: 0.3
    temperature: 0.5
    weight_decay: 0.001
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    name: PubMed
    scaling: row_sum
trainer:
  max_epochs: 500
