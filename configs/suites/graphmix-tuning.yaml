# The GraphMix row with the best validation accuracy is the preset graphmix/citeseer.
methods:
  GCN: {model: Supervised, trainer.max_epochs: 500}
  GraphMix: {model: GraphMix, model.fallback: false, trainer.max_epochs: 500}
  GraphMix, authors' schedule:
    model: GraphMix
    model.warmup_epochs: 0
    model.ramp_epochs: 1000
    model.alignment: 0
    model.backbone_args: {input_dropout: 0.5, bias: false}
    trainer.max_epochs: 2000
datasets: [CiteSeer]
settings: {model.monitor: val/acc}
tune:
  trials: 40
  space: # Wide enough to hold the authors' scaling and a long ramp, as theirs is.
    model.dropout: {low: 0.0, high: 0.9, step: 0.1}
    model.weight_decay: {low: 1e-4, high: 2e-2, log: true}
    model.hidden_channels: [16, 32, 64]
    model.lr: [0.005, 0.01, 0.05]
    model.ramp_epochs: [20, 200]
    data.scaling: [auto, row_sum]
