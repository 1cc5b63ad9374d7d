# The settings of the authors' code. Of our safeguards it has only a short warm-up.
model:
  class_path: SMixup
  init_args:
    pool_ratio: 0.3
    edge_ratio: 0.1
    eta: 0.5
    hidden_channels: 16
    lr: 0.01
    weight_decay: 0.0001
    monitor: val/acc
    warmup_epochs: 30
    ramp_epochs: 0
    fallback: false
    alignment: 0.0
data:
  init_args:
    name: Cora
    scaling: row_sum
trainer:
  max_epochs: 500
