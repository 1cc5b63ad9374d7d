# Best of 30 trials: val_acc 0.7555 over 4 runs.
model:
  class_path: graph_reg.NASA
  init_args:
    dropout: 0.1
    alpha: 1.0
    temperature: 0.5
    weight_decay: 0.001
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
    hidden_channels: 32
data:
  class_path: graph_reg.GraphDataModule
  init_args:
    name: CiteSeer
    scaling: row_sum
trainer:
  max_epochs: 500
