# Every method as it comes, on graphs that none of the presets was made for.
methods:
  Supervised: Supervised
  Consensus: Consensus
  MLP: {model: Supervised, model.backbone: MLP}
  GAT: {model: Supervised, model.backbone: GAT}
  APPNP: {model: Supervised, model.backbone: APPNP}
  MixHop: {model: Supervised, model.backbone: MixHop}
  GraphSAGE: {model: Supervised, model.backbone: GraphSAGE}
  DropEdge: DropEdge
  GRAND: GRAND
  GraphMix: GraphMix
  GraphVAT: GraphVAT
  NodeMixup: NodeMixup
  GMNN: GMNN
  LabelPropagation: LabelPropagation
  GLP: GLP
  PTA: PTA
  GCNLPA: GCNLPA
  NodeAug: NodeAug
  GAugM: GAugM
  GAugO: GAugO
  GraphSMOTE: GraphSMOTE
  GraphENS: GraphENS
datasets:
  digits: digits
  CiteSeer-3: {name: CiteSeer, split: few_label, train_per_class: 3}
  Photo: Photo
runs: 3
