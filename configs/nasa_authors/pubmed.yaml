# The settings of the authors' code, with none of our safeguards.
model:
  class_path: NASA
  init_args:
    dropout: 0.5
    alpha: 0.5
    temperature: 0.2
    weight_decay: 0.001
    monitor: val/acc
    warmup_epochs: 0
    ramp_epochs: 0
    alignment: 0.0
data:
  init_args:
    name: PubMed
    scaling: row_sum
trainer:
  max_epochs: 500
