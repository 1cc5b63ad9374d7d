# What the alignment and the warm-up each add, and what the papers' ideas add to them.
methods:
  Supervised: Supervised
  SelfTraining: SelfTraining
  NASA: NASA
  SMixup: SMixup
  SelfTraining, no alignment: {model: SelfTraining, model.alignment: 0}
  NASA, no alignment: {model: NASA, model.alignment: 0}
  SMixup, no alignment: {model: SMixup, model.alignment: 0}
  SelfTraining, no warm-up: {model: SelfTraining, model.warmup_epochs: 0, model.ramp_epochs: 0}
  NASA, no warm-up: {model: NASA, model.warmup_epochs: 0, model.ramp_epochs: 0}
  SMixup, no warm-up: {model: SMixup, model.warmup_epochs: 0, model.ramp_epochs: 0}
datasets:
  CiteSeer-3: {name: CiteSeer, split: few_label, train_per_class: 3}
  Cora-3: {name: Cora, split: few_label, train_per_class: 3}
  CiteSeer: CiteSeer
  Cora: Cora
