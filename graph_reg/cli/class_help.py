"""--model.help and --data.help: a class's settings, without every class that one could name."""

import inspect
import json
import shutil
import textwrap

from graph_reg.core.arguments import described_settings
from graph_reg.experiments.run import data_class, model_class

_CLASSES = {"--model": model_class, "--data": data_class}
_INDENT = 34


def class_help(args: list[str]) -> str | None:
    """The help that a command line asks for, if it does."""
    words = [word for argument in args for word in argument.split("=", 1)]
    after = dict(zip(words, [*words[1:], "-"], strict=True))
    for flag, find in _CLASSES.items():
        if f"{flag}.help" in after:
            names = [after[f"{flag}.help"], after.get(flag, "-")]
            named = {flag[2:]: name for name in reversed(names) if not name.startswith("-")}
            return _describe(find(named), flag)
    return None


def _describe(cls: type, flag: str) -> str:
    width = min(120, max(80, shutil.get_terminal_size((120, 0)).columns))
    summary = (inspect.getdoc(cls) or "").partition("\n")[0]
    lines = [f"{cls.__name__}: {summary}", ""]
    for name, default, meaning in described_settings(cls):
        shown = default if isinstance(default, str) else json.dumps(default, default=str)
        head = f"{flag}.{name} {'' if default is None else shown} ".ljust(_INDENT)
        wrapped = textwrap.wrap(
            meaning, width, initial_indent=head, subsequent_indent=" " * _INDENT
        )
        lines += wrapped or [head.rstrip()]
    return "\n".join(lines)
