# Candidate 3, by val_acc over 3 runs: 0.7453, 0.7233, 0.7480.
model:
  class_path: GRAND
  init_args:
    fallback: false
    steps: 2
    views: 2
    consistency: 0.7
    temperature: 0.3
    dropout: 0.2
    backbone_args:
      input_dropout: 0.0
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 600
