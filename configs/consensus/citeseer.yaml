# Candidate 2, by val_acc over 3 runs: 0.7640, 0.7647, 0.7580.
model:
  class_path: Consensus
  init_args:
    hidden_channels: 64
    weight_decay: 0.0007
    backbone_args:
      input_dropout: 0.6
    alpha: 3.0
    temperature: 0.75
    augmentation: neighbor_replace
    drop_rate: 0.0
    anchoring: 0.0
    alignment: 0.0
    warmup_epochs: 50
    ramp_epochs: 100
    augmentation_rate: 0.2
data:
  init_args:
    scaling: row_sum
    name: CiteSeer
trainer:
  max_epochs: 600
