# Candidate 4, by val_acc over 3 runs: 0.7027, 0.7220, 0.6993, 0.7253, 0.7200.
model:
  class_path: Supervised
  init_args:
    backbone: MixHop
    backbone_args:
      input_dropout: 0.5
    hidden_channels: 20
    dropout: 0.9
    monitor: val/acc
    weight_decay: 0.1
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 300
