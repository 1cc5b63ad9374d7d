# Do the defaults do harm? Each method with no setting at all, on the smaller graphs.
methods: [Supervised, SelfTraining, NASA, SMixup]
datasets:
  Cora: Cora
  CiteSeer: CiteSeer
  Cora-5: {name: Cora, split: few_label, train_per_class: 5}
  CiteSeer-5: {name: CiteSeer, split: few_label, train_per_class: 5}
  Cora-3: {name: Cora, split: few_label, train_per_class: 3}
  CiteSeer-3: {name: CiteSeer, split: few_label, train_per_class: 3}
  digits: digits
  Actor: Actor
  texas: texas
  wisconsin: wisconsin
