"""The shipped configs, by names such as `nasa/cora`."""

from pathlib import Path

from graph_reg.core.errors import GraphRegError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package; a checkout holds them beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def shipped_names() -> list[str]:
    """Every shipped config's name."""
    paths = FOLDER.glob("*/*.yaml")
    return sorted(path.relative_to(FOLDER).with_suffix("").as_posix() for path in paths)


def find_config(name: str) -> Path:
    """The file of that name or, if there is none, the shipped config, in any letter case."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    shipped = name.lower().removeprefix("configs/").removesuffix(".yaml")
    names = shipped_names()
    if shipped in names:
        return FOLDER / f"{shipped}.yaml"
    siblings = [known for known in names if known.split("/")[0] == shipped.split("/")[0]]
    choices = siblings or sorted({f"{known.split('/')[0]}/..." for known in names})
    raise GraphRegError(f"{name} is neither a file nor a preset; try {', '.join(choices)}.")
