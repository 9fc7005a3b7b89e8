"""Runs a script, a module or a notebook in this process, as Python would run it in its own."""

import __future__

import ast
import builtins
import importlib.util
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Literal, TextIO

from colsel_lint.errors import InputError
from colsel_lint.observe.notebook import read_notebook
from colsel_lint.observe.recording.watcher import Watcher

_FUTURE_FLAGS = __future__.annotations.compiler_flag


@dataclass(frozen=True)
class Program:
    kind: Literal["script", "module", "notebook"]
    name: str  # as the user typed it
    arguments: Sequence[str] = ()


@dataclass
class Ending:
    file: Path | None = None  # where the program starts
    failure: str | None = None  # how it failed: "raised KeyError"
    skipped: Sequence[str] = ()  # what a notebook holds that only Jupyter can run


def run_program(program: Program, watcher: Watcher, audit: Callable[[Ending], int]) -> int:
    """Runs the program and then `audit`, whose exit code it returns."""
    ending, before = Ending(), _ProcessState.now()
    process, exit_at_once = os.getpid(), os._exit

    def audit_and_exit(status: int) -> None:
        """`os._exit` would end our process too, with an exit code that passes for a verdict."""
        if os.getpid() == process:
            os._exit = exit_at_once
            watcher.__exit__()
            ending.failure = f"exited with status {status}" if status else None
            try:
                with before.restored(watcher):
                    status = audit(ending)
            except BaseException as error:
                print(f"error: {error}", file=sys.stderr)
                status = 2
        exit_at_once(status)

    os._exit = audit_and_exit  # type: ignore[assignment]
    try:
        _run(program, watcher, ending)
    finally:
        os._exit = exit_at_once
    if os.getpid() != process:  # a forked child has come to the end of the program too
        return int(bool(ending.failure))
    with before.restored(watcher):
        return audit(ending)


@dataclass(frozen=True)
class _ProcessState:
    """What a program may change, and the audit needs as it was."""

    folder: Path
    path: list[str]
    streams: tuple[TextIO, TextIO]

    @classmethod
    def now(cls) -> "_ProcessState":
        return cls(Path.cwd(), list(sys.path), (sys.stdout, sys.stderr))

    @contextmanager
    def restored(self, watcher: Watcher) -> Iterator[None]:
        """Afterwards the program gets its own state back, for what it has registered with `atexit`."""
        path, streams = sys.path, (sys.stdout, sys.stderr)
        for stream in streams:
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        for name in sys.stdlib_module_names & set(sys.modules):
            file = getattr(sys.modules[name], "__file__", None)
            if isinstance(file, str) and file in watcher.log.own_files and name != "__main__":
                del sys.modules[name]  # the program's own statistics.py, say
        sys.path = self.path
        sys.stdout, sys.stderr = (_usable(stream, number) for number, stream in enumerate(self.streams, 1))
        logging.disable()  # the program's handlers would print what our libraries log
        try:
            with chdir(self.folder):
                yield
        finally:
            logging.disable(logging.NOTSET)
            sys.stdout.flush()
            sys.path, (sys.stdout, sys.stderr) = path, streams


def _usable(stream: TextIO, descriptor: int) -> TextIO:
    """A program may close a standard stream, or detach it to wrap it anew."""
    with suppress(ValueError):
        if not stream.closed:
            return stream
    return open(descriptor, "w", closefd=False)


def _run(program: Program, watcher: Watcher, ending: Ending) -> None:
    """The program's own error goes to standard error, as it would without us."""
    main = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    sys.path = sys.path[0 if sys.flags.safe_path else 1 :]  # without our own script's folder
    sys.argv = [program.name, *program.arguments]
    start = {"script": _start_script, "module": _start_module, "notebook": _start_notebook}[program.kind]
    try:
        with watcher:
            watcher.log.own_files.clear()  # our launcher, which may be a link from anywhere
            try:
                for code in start(program, main, ending, watcher):
                    sys.modules["__main__"] = main
                    exec(code, vars(main))
                    watcher.look_at(main)
            finally:
                _wait_for_threads(watcher)
    except SystemExit as stop:
        if stop.code is not None and not isinstance(stop.code, int):
            print(stop.code, file=sys.stderr)
            ending.failure = "exited with a message"
        elif stop.code:
            ending.failure = f"exited with status {stop.code}"
    except _CannotStart as problem:
        raise InputError(str(problem), problem.path) from None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        ending.failure = f"raised {type(error).__name__}"
        _print_error(error, is_notebook=program.kind == "notebook")


class _CannotStart(Exception):
    def __init__(self, problem: str, path: str | None = None) -> None:
        super().__init__(problem)
        self.path = path


def _start_script(program: Program, main: ModuleType, ending: Ending, watcher: Watcher) -> Iterator[CodeType]:
    file = ending.file = Path(program.name).absolute()
    if file.is_dir():
        file = ending.file = file / "__main__.py"
    source = _read(file, program.name)
    _search_first(file.resolve().parent)
    vars(main).update(__file__=str(file), __cached__=None, __loader__=SourceFileLoader("__main__", str(file)))
    watcher.log.own_code.add(str(file))
    return _in_parts(source, str(file))


def _start_module(program: Program, main: ModuleType, ending: Ending, watcher: Watcher) -> Iterator[CodeType]:
    _search_first(Path.cwd())
    sys.argv[0] = "-m"  # while Python looks for the module
    names = program.name.split(".")
    top = _find_module(names[0])
    if top.submodule_search_locations:
        watcher.log.own_code.package = Path(next(iter(top.submodule_search_locations)))
    spec = _find_module(program.name)
    if spec.submodule_search_locations is not None:
        spec = _find_module(f"{program.name}.__main__")
    if not isinstance(spec.loader, SourceFileLoader) or spec.origin is None:
        raise _CannotStart(f"the module {program.name} has no Python source")
    ending.file, sys.argv[0] = Path(spec.origin), spec.origin
    vars(main).update(
        __file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader, __package__=spec.parent, __spec__=spec
    )
    watcher.log.own_code.add(spec.origin)
    return _in_parts(_read(ending.file, ending.file.name), spec.origin)


def _find_module(name: str) -> ModuleSpec:
    """Imports the packages above it, as Python does. An error in those is the program's."""
    try:
        spec = importlib.util.find_spec(name) if all(name.split(".")) else None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        spec = None
    if spec is None:
        raise _CannotStart(f"there is no module named {name}")
    return spec


def _start_notebook(program: Program, main: ModuleType, ending: Ending, watcher: Watcher) -> Iterator[CodeType]:
    file = ending.file = Path(program.name).absolute()
    try:
        cells, ending.skipped = read_notebook(file, program.name)
    except InputError as error:
        raise _CannotStart(error.problem, error.path) from None
    os.chdir(file.parent)  # as Jupyter does
    _search_first(file.parent)
    os.environ.setdefault("MPLBACKEND", "agg")  # a window would wait to be closed
    vars(main)["display"] = _display
    for name, source in cells.items():
        watcher.log.own_code.add(name)
        yield from _in_parts(source, name)


def _display(*things: object, **_options: object) -> None:
    for thing in things:
        print(thing)


def _read(file: Path, shown: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise _CannotStart(f"cannot be read: {error.strerror}", shown) from None


def _search_first(folder: Path) -> None:
    if not sys.flags.safe_path:
        sys.path.insert(0, str(folder))
        for file in folder.glob("*.py"):  # a module that only we have loaded must not hide the program's own
            spec = getattr(sys.modules.get(file.stem), "__spec__", None)
            if spec and spec.has_location and file.stem != "__main__":
                del sys.modules[file.stem]


def _in_parts(source: str | bytes, file: str) -> Iterator[CodeType]:
    """The code, cut after each class that has a `fit`, so that the class is watched before it is used."""
    statements = ast.parse(source, file).body
    parts: list[list[ast.stmt]] = [[]]
    for statement in statements:
        parts[-1].append(statement)
        members = statement.body if isinstance(statement, ast.ClassDef) else ()
        if any(isinstance(member, ast.FunctionDef) and member.name.startswith(("fit", "split")) for member in members):
            parts.append([ast.copy_location(ast.Pass(), statement)])  # so that no string is taken for a docstring
    codes: list[CodeType] = []
    for part in parts:
        flags = codes[0].co_flags & _FUTURE_FLAGS if codes else 0
        codes.append(compile(ast.Module(part, []), file, "exec", flags, dont_inherit=True))
    return iter(codes)


def _wait_for_threads(watcher: Watcher) -> None:
    """Python waits for the program's threads before it exits. A library's idle workers would wait for ever."""
    for thread in threading.enumerate():
        work: Callable[..., Any] = vars(thread).get("_target") or type(thread)
        if not thread.daemon and thread is not threading.current_thread() and watcher.log.own_code.defines(work):
            thread.join()


def _print_error(error: BaseException, is_notebook: bool) -> None:
    """Without the frames that started the program."""
    ours = (__file__, ast.__file__, getattr(importlib.util, "__file__", ""), "<frozen importlib.util>")
    while error.__traceback__ and error.__traceback__.tb_frame.f_code.co_filename in ours:
        error.__traceback__ = error.__traceback__.tb_next
    if is_notebook:
        traceback.print_exception(error)  # Python's own printer cannot find a cell's lines
    else:
        sys.excepthook(type(error), error, error.__traceback__)
