"""Loads a task, a family or a search from a user's Python file, named as `my_robot.py:Walker`."""

import inspect
import sys
from contextlib import redirect_stdout
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from ...common.errors import InputError
from ...common.files import MAX_SOURCE_BYTES, read_text, suggest
from ..robot.lint import place_of, refuse_exits, refuse_unseeded_constants, signature_of
from ..robot.task import describe_exception
from ..user_files.modules import TASK_MODULE_PREFIX, file_of, load_lazy_imports


def names_a_file(name: object) -> bool:
    return isinstance(name, str) and (name.strip().lower().endswith(".py") or ".py:" in name.lower())


def script_of(name: str, folder: Path) -> Path | None:
    """The user's own Python file that a name stands for: FILE.py:CLASS, or a Gymnasium module beside it."""
    if names_a_file(name):
        return folder / file_and_class(name)[0]
    kind, *rest = (part.strip() for part in name.split(":"))
    return file_of(rest[0], folder) if kind.lower() == "gymnasium" and len(rest) == 2 else None


def file_and_class(name: str) -> tuple[str, str]:
    file, _, class_name = (name, "", "") if name.lower().endswith(".py") else name.rpartition(":")
    return file, class_name


def load_class[Base](name: str, folder: Path, base: type[Base], key: str) -> type[Base]:
    """Runs the file afresh, so that an edit always takes effect. `key` says where the user wrote the name."""
    file, class_name = file_and_class(name)
    path = (folder / file).resolve()
    names = vars(_run(path, read_text(path, MAX_SOURCE_BYTES)))
    classes = {
        own: value for own, value in names.items() if isinstance(value, type) and issubclass(value, base)
    }
    if class_name not in classes:
        own = [own for own, value in classes.items() if not value.__module__.startswith("evoflash.")]
        if not own:
            raise InputError(f"{path} defines no subclass of {base.__name__}")
        raise InputError(
            f"{key} must read {file}:CLASS, with a subclass of {base.__name__}; {suggest(class_name, own)}"
        )
    found = classes[class_name]
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(f"{path}: {class_name} has no method {missing[0]}()")
    _check_methods(found)
    return found


def _check_methods(found: type) -> None:
    """Some are first called after work has been done."""
    ours = next(base for base in found.__mro__ if base.__module__.startswith("evoflash."))
    for name, wanted in inspect.getmembers_static(ours, inspect.isfunction):
        method = inspect.getattr_static(found, name)
        if method is not wanted and not name.startswith(("_", "model_")) and inspect.isfunction(method):
            parameters = signature_of(wanted).parameters
            try:
                signature_of(method).bind(*parameters)
            except TypeError as error:
                raise InputError(f"{place_of(method)}: {name} must take ({', '.join(parameters)})") from error
            refuse_exits(method)


def _run(path: Path, source: str) -> ModuleType:
    name = TASK_MODULE_PREFIX + path.stem
    module = sys.modules[name] = module_from_spec(ModuleSpec(name, SourceFileLoader(name, str(path))))
    module.__file__ = str(path)
    try:
        code = compile(source, str(path), "exec", dont_inherit=True)
        with redirect_stdout(sys.stderr):  # standard output is for results
            exec(code, vars(module))
            load_lazy_imports(module, path.parent)
    except SyntaxError as error:
        place = f"{error.filename}, line {error.lineno}" if error.lineno else path
        raise InputError(f"{place}: {error.msg}") from error
    except SystemExit as error:
        raise InputError(
            f"loading {path.name} raised {describe_exception(error).rstrip(': ')}; "
            'put what is meant for a script under `if __name__ == "__main__":`'
        ) from error
    except Exception as error:
        raise InputError(f"loading {path.name} raised {describe_exception(error)}") from error
    refuse_unseeded_constants(code, vars(module))
    return module
