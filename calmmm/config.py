"""The YAML file that describes a fit."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from calmmm.data.cells import list_files
from calmmm.data.dataset import Data
from calmmm.data.messages import note
from calmmm.data.reading import read_block
from calmmm.errors import InputError, located
from calmmm.experiments import read_experiments
from calmmm.health.drift import Drift
from calmmm.output.tracking import resolve_uri
from calmmm.planning.request import Request
from calmmm.sampling.settings import Sampling
from calmmm.spec import ModelSpec
from calmmm.splitting import split_cases
from calmmm.validation import Frozen

# In characters, both as written and with each alias written out.
LARGEST_CONFIG = 250_000


class Config(NamedTuple):
    data: Data
    spec: ModelSpec
    sampling: Sampling
    request: Request | None
    drift: Drift
    tracking: str | None
    inputs: list[Path]
    """The files that were read."""


class _Blocks(Frozen):
    data: dict[str, Any]
    model: dict[str, Any] | None = None
    sampling: dict[str, Any] | None = None
    optimize: dict[str, Any] | None = None
    drift: dict[str, Any] | None = None
    tracking: str | None = None


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, for its field to interpret: a geo `NO` is Norway, not false."""

    def construct_document(self, node: Any) -> Any:
        @cache
        def written_out(node: yaml.Node | tuple) -> int:
            parts = node if isinstance(node, tuple) else node.value
            return len(parts) + (0 if isinstance(parts, str) else sum(map(written_out, parts)))

        _require_small(written_out(node))
        return super().construct_document(node)

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null")
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"Line {key.start_mark.line + 1} repeats {key.value!r}. Keep one.")
            seen.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def read_config(path: Path) -> Config:
    with located(path):
        blocks = _parse(path)
        spec, sampling = _read_model(blocks, path.parent)
        with located("drift"):
            drift = Drift(**blocks.drift or {})
        with located("data"):
            data = read_block(blocks.data, path.parent)
        if request := _read_request(blocks, path.parent):
            with located("optimize"):
                request.check(data)
        with located("tracking"):
            tracking = blocks.tracking and resolve_uri(blocks.tracking, path.parent)
    named = [file["path"] for file in list_files(blocks.data["path"])]
    named += [_tests_file(blocks).get("path"), (blocks.optimize or {}).get("flighting")]
    inputs = [path, *(path.parent / name for name in named if isinstance(name, str))]
    return Config(data, spec, sampling, request, drift, tracking, inputs)


def read_request(path: Path) -> Request:
    """The `optimize` block alone. The file needs no other."""
    with located(path):
        if request := _read_request(_parse(path, data={}), path.parent):
            return request
        raise InputError("It has no `optimize` block. Add one: see docs/budgets.md.")


def read_cases(
    paths: Sequence[Path], by: str | None = None
) -> tuple[dict[str, tuple[Data, ModelSpec]], dict[str, Any]]:
    """Named (data, spec) pairs, and their sampling keywords. `by` splits each config's table."""
    cases: dict[str, tuple[Data, ModelSpec]] = {}
    settings = set()
    for path in paths:
        with located(path):
            blocks = _parse(path)
            spec, sampling = _read_model(blocks, path.parent)
            with located("data"):
                if by:
                    found = _split(blocks.data, path.parent, by, spec)
                else:
                    found = {path.stem: (read_block(blocks.data, path.parent), spec)}
            for name, case in found.items():
                label = f"{path.stem} {name}" if by and paths[1:] else name
                if label.casefold() in map(str.casefold, cases):
                    raise InputError(f"Two fits would be called {label!r}. Rename a config.")
                cases[label] = case
            if blocks.optimize or blocks.drift or blocks.tracking:
                note("%s: a study does not use `optimize`, `drift` or `tracking`.", path)
            settings.add(sampling)
            if len(settings) > 1:
                raise InputError(f"Its `sampling` is not that of {paths[0]}. Make them the same.")
    return cases, dict(settings.pop())


def _split(block: dict[str, Any], folder: Path, by: str, spec: ModelSpec) -> dict:
    columns = {key: value for key, value in block.items() if value is not None}
    if not isinstance(table := columns.pop("path", None), str):
        raise InputError("`--by` splits one table. Give its file as `path`.")
    return split_cases(folder / table, by, columns, spec)


def _read_model(blocks: _Blocks, folder: Path) -> tuple[ModelSpec, Sampling]:
    with located("sampling"):
        sampling = Sampling(**blocks.sampling or {})
    with located("model"):
        model = {key: value for key, value in (blocks.model or {}).items() if value is not None}
        if file := _tests_file(blocks):
            model["experiments"] = read_experiments(folder / str(file.pop("path")), **file)
        return ModelSpec(**model), sampling


def _tests_file(blocks: _Blocks) -> dict[str, Any]:
    """Its `path` and any keys of its format. Empty unless the lift tests are in a file."""
    given = (blocks.model or {}).get("experiments")
    if isinstance(given, dict) and "path" in given:
        return dict(given)
    return {"path": given} if isinstance(given, str) else {}


def _read_request(blocks: _Blocks, folder: Path) -> Request | None:
    if blocks.optimize is None:
        return None
    keys = {key: value for key, value in blocks.optimize.items() if value is not None}
    if isinstance(keys.get("flighting"), str):
        keys["flighting"] = folder / keys["flighting"]
    with located("optimize"):
        return Request(**keys)


def _parse(path: Path, **defaults: Any) -> _Blocks:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_CONFIG + 1)
        _require_small(len(text))
        content = yaml.load(text, _Loader)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"It is not valid YAML in UTF-8: {error}") from None
    except RecursionError:
        raise InputError("It is nested too deeply, or an alias holds itself. Flatten it.") from None
    if not isinstance(content, dict):
        raise InputError("A config needs a `data:` block. See docs/config.md.")
    return _Blocks(**defaults | content)


def _require_small(characters: int) -> None:
    if characters > LARGEST_CONFIG:
        raise InputError(
            f"With its aliases written out, it passes the limit of {LARGEST_CONFIG:,} characters. "
            "Check that it is the config, and move any long list of tests to a CSV file."
        )
