# Candidate 1, by val_acc over 3 runs: 0.7253, 0.6953.
model:
  class_path: DropEdge
  init_args:
    drop_rate: 0.8
    weight_decay: 0.0005
    hidden_channels: 128
    dropout: 0.3
    lr: 0.01
    backbone_args:
      input_dropout: 0.0
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 400
