# Candidate 1, by val_acc over 3 runs: 0.8187, 0.8147, 0.8167.
model:
  class_path: GRAND
  init_args:
    form: gcn
    steps: 2
    weight_decay: 0.0005
    temperature: 0.5
    dropout: 0.5
    backbone_args:
      input_dropout: 0.5
    warmup_epochs: 0
    ramp_epochs: 100
    alignment: 0.0
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 600
