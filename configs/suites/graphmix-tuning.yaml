# The search that wrote the preset graphmix/citeseer, with the GCN under the same search.
methods:
  GCN: {model: Supervised, model.monitor: val/acc}
  GraphMix: {model: GraphMix, model.monitor: val/acc, model.fallback: false}
datasets: [CiteSeer]
settings: {trainer.max_epochs: 500}
tune:
  trials: 40
  space: # Wide enough to hold the authors' scaling and a long ramp, as theirs is.
    model.dropout: {low: 0.0, high: 0.9, step: 0.1}
    model.weight_decay: {low: 1e-4, high: 2e-2, log: true}
    model.hidden_channels: [16, 32, 64]
    model.lr: [0.005, 0.01, 0.05]
    model.ramp_epochs: [20, 200]
    data.scaling: [auto, row_sum]
