"""Finds and imports the Python files beside a user's task, afresh at each load."""

import ast
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import resolve_name
from itertools import accumulate, product
from pathlib import Path
from types import LazyImportType, ModuleType

lazy import cloudpickle

from ...common.errors import InputError
from ...common.jit.fingerprint import LIBRARY_FOLDERS

TASK_MODULE_PREFIX = "evoflash_task_"
# What the last load left importable, for the imports inside a task's functions.
_left_modules: dict[str, ModuleType] = {}
_left_folders: list[str] = []


def imported_files(script: Path, folder: Path) -> dict[str, Path]:
    """By module name, the files in `folder` that the script imports, directly or through one another."""
    found: dict[str, Path] = {}
    pending = [(script, "")]
    for file, package in pending:
        for name in _imported_names(file, package):
            if name not in found and (path := file_of(name, folder)):
                found[name] = path
                pending.append((path, name if path.name == "__init__.py" else name.rpartition(".")[0]))
    return found


def file_of(module: str, folder: Path) -> Path | None:
    parts = module.split(".")
    if parts[0] in ("evoflash", *sys.builtin_module_names):
        return None
    stem = folder.joinpath(*parts)
    return next(filter(Path.is_file, (stem / "__init__.py", Path(f"{stem}.py"))), None)


@contextmanager
def importing_beside(script: Path, folder: Path, with_the_last: bool = False) -> Iterator[set[Path]]:
    """Within the block the folder's files come first, as for a script. After it the set holds those in use."""
    if not with_the_last:
        _forget_last_load()
    files = imported_files(script, folder)
    clashes = [name for name in files if name in sys.modules and files[name] != script]
    for name in clashes:
        if (vars(sys.modules[name]).get("__file__") or "<").startswith(("<", *LIBRARY_FOLDERS)):
            raise InputError(
                f"{files[name]} has the name of a module that evoflash itself uses; rename the file"
            )
    hidden = {name: sys.modules.pop(name) for name in clashes}
    before, wrote_bytecode, used = set(sys.modules), sys.dont_write_bytecode, {script, *files.values()}
    path_before = [*sys.path]
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # Python's own cache misses a second edit within one second
    try:
        yield used
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        added = [
            entry for entry in sys.path if entry not in path_before and not entry.startswith(LIBRARY_FOLDERS)
        ]
        for name, root in product(sys.modules.keys() - before, [folder, *map(Path, added)]):
            if _is_from(root, name, sys.modules[name]):
                _left_modules[name] = sys.modules[name]
                used.update(file.resolve() for file in [file_of(name, root)] if file and file not in used)
        _left_folders.extend(added)
        # The rest of the process must get the modules that the user's files stood in for.
        for name in _left_modules.keys() & sys.stdlib_module_names:
            del sys.modules[name]
        sys.modules.update({name: old for name, old in hidden.items() if not _is_from(folder, name, old)})
        if str(folder) not in sys.path:
            _left_folders.append(str(folder))
            sys.path.append(str(folder))


def load_lazy_imports(module: ModuleType, folder: Path) -> None:
    """Loads now what `lazy import` would take from the folder later, when the files may have changed."""
    pending = [module]
    for importer in pending:
        package = importer.__package__ or ""
        for statement in _imports(Path(importer.__file__ or "")):
            names = [name for name in _names_in(statement, package) if file_of(name, folder)]
            if names and any(
                isinstance(vars(importer).get(key), LazyImportType) for key in _bound(statement)
            ):
                for name in names:
                    importlib.import_module(name)
                for key in _bound(statement):
                    getattr(importer, key, None)
            pending += [own for name in names if (own := sys.modules.get(name)) and own not in pending]


def pickled_as_loaded(value: object) -> bytes:
    """For another process, which must not import the user's files again: they may have been edited since."""
    own = [
        module
        for name, module in list(sys.modules.items())
        if name.startswith(TASK_MODULE_PREFIX) or module in _left_modules.values()
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)  # type: ignore[no-any-return]
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _forget_last_load() -> None:
    while _left_modules:
        name, module = _left_modules.popitem()
        if sys.modules.get(name) is module:
            del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in _left_folders]
    _left_folders.clear()
    importlib.invalidate_caches()


def _is_from(folder: Path, name: str, module: ModuleType | None) -> bool:
    """A folder without `__init__.py` is a package too."""
    stem, found = str(folder.absolute().joinpath(*name.split("."))), getattr(module, "__dict__", {})
    return found.get("__file__") == f"{stem}.py" or stem in list(found.get("__path__", ()))


def _imported_names(file: Path, package: str) -> Iterator[str]:
    for statement in _imports(file):
        yield from _names_in(statement, package)


def _imports(file: Path) -> list[ast.Import | ast.ImportFrom]:
    try:
        tree = ast.parse(file.read_bytes())
    except OSError, SyntaxError, ValueError:  # importing the file names the fault
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _names_in(statement: ast.Import | ast.ImportFrom, package: str) -> Iterator[str]:
    """All that may be a module: `from a.b import c` gives a, a.b and a.b.c."""
    for alias in statement.names:
        parts = [alias.name]
        with suppress(ImportError):  # a relative import outside a package
            if isinstance(statement, ast.ImportFrom):
                parts.insert(0, resolve_name("." * statement.level + (statement.module or ""), package))
            yield from accumulate(".".join(parts).split("."), "{}.{}".format)


def _bound(statement: ast.Import | ast.ImportFrom) -> list[str]:
    return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
