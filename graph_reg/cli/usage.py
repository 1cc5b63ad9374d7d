"""The help of the commands that take LightningCLI's settings, whose own lists hundreds of them."""

_OF_FIT = """
Examples:
  graph-reg fit --config nasa/cora
  graph-reg fit --model SMixup --model.eta 0.5 --data.name CiteSeer
  graph-reg fit --data.nodes nodes.csv --data.edges edges.csv --data.label genre

The method:
  --model NAME                 NASA (the default), SMixup, Supervised, Auto (the
                               default for tables), or a path such as my.Method
  --model.SETTING VALUE        such as --model.dropout 0.3
  --optimizer NAME             such as AdamW, with --optimizer.lr 0.01
  --lr_scheduler NAME          such as StepLR, with --lr_scheduler.step_size 50

The data:
  --data.name NAME             digits (the default), Cora, CiteSeer, PubMed, ...
  --data.nodes FILE            or a table of your own, with a row for each node
  --data.edges FILE            its edge list
  --data.label COLUMN          the column to predict

The run:
  --config FILE                a YAML file of settings, or a preset such as nasa/cora
  --seed_everything NUMBER     0 by default
  --trainer.max_epochs NUMBER  300 by default
  --trainer.default_root_dir FOLDER
                               where runs are kept; runs by default
  --ckpt_path FILE             a run's last.ckpt, to resume it"""
_OF_TRAINED = """
  --ckpt_path FILE             a run's best.ckpt, which brings its own settings
  --data.nodes FILE            another node table than that of the run
  --data.edges FILE            its edge list
  --config FILE                a YAML file of settings"""
_OF_PREDICT = """
  --output FILE                a .csv or .parquet file; predictions.csv by default
  --embeddings                 add each node's embedding"""
_OF_ALL = """
  --trainer.accelerator NAME   auto (the default), cpu or gpu

All settings:
  --model.help [NAME]          those of a method
  --data.help [NAME]           those of GraphDataModule, or of TableDataModule
  --trainer.help               those of Lightning's Trainer
  --print_config               the values that this command would use"""


def usage(command: str, purpose: str) -> str:
    own = {"fit": _OF_FIT, "predict": _OF_TRAINED + _OF_PREDICT}.get(command, _OF_TRAINED)
    return f"usage: graph-reg {command} [--SETTING VALUE ...]\n\n{purpose}\n{own}{_OF_ALL}"
