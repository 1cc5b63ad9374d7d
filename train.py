"""`python train.py` is the `graph-reg` command."""

from graph_reg.cli import main

if __name__ == "__main__":
    main()
