"""The YAML file that describes a fit."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import BeforeValidator

from calmmm.data.cells import list_files
from calmmm.data.columns import Format
from calmmm.data.dataset import Data
from calmmm.data.reading import read_block
from calmmm.diagnostics.drift import Drift
from calmmm.errors import InputError, located, require_known
from calmmm.inference.settings import Sampling
from calmmm.planning.request import Request
from calmmm.spec.experiment_table import read_experiments
from calmmm.spec.model_spec import ModelSpec
from calmmm.support.validation import Frozen, given
from calmmm.workflow.tracking import resolve_uri

# In characters, both as written and with each alias written out.
LARGEST_CONFIG = 250_000


class Config(NamedTuple):
    data: Data
    spec: ModelSpec
    sampling: Sampling
    request: Request | None
    drift: Drift
    tracking: str | None
    inputs: list[Path]  # The files that were read.


def _off_or_place(value: object) -> object:
    word = str(value).lower()
    if word in ("true", "yes", "on"):
        raise InputError("Say where to: a database file such as mlflow.db, or a tracking URI.")
    return None if word in ("false", "no", "off", "none") else value


class Blocks(Frozen):
    """A config as it is written. Its paths are relative to its folder."""

    data: dict[str, Any]
    model: dict[str, Any] = {}
    sampling: Sampling = Sampling()
    optimize: dict[str, Any] | None = None
    drift: Drift = Drift()
    tracking: Annotated[str | None, BeforeValidator(_off_or_place)] = None

    def inputs(self, path: Path) -> list[Path]:
        """The config at `path`, and the files that it names."""
        named = [file["path"] for file in list_files(self.data.get("path", []))]
        named += [self.tests_file.get("path"), (self.optimize or {}).get("flighting")]
        return [path, *(path.parent / name for name in named if isinstance(name, str))]

    @property
    def tests_file(self) -> dict[str, Any]:
        """Its `path` and any keys of its format. Empty unless the lift tests are in a file."""
        tests = self.model.get("experiments")
        if isinstance(tests, dict) and "path" in tests:
            return dict(tests)
        return {"path": tests} if isinstance(tests, str) else {}

    @located("model")
    def read_spec(self, folder: Path) -> ModelSpec:
        fields = dict(self.model)
        file = self.tests_file
        if file:
            path = folder / str(file.pop("path"))
            with located(path):
                form = Format(**file)
            fields["experiments"] = read_experiments(path, **dict(form))
        return ModelSpec(**fields)

    @located("optimize")
    def read_request(self, folder: Path) -> Request:
        fields = dict(self.optimize or {})
        if isinstance(fields.get("flighting"), str):
            fields["flighting"] = folder / fields["flighting"]
        return Request(**fields)


def read_config(path: Path) -> Config:
    with located(path):
        blocks = parse_config(path)
        folder = path.parent
        spec = blocks.read_spec(folder)
        with located("data"):
            data = read_block(blocks.data, folder)
        request = None
        if blocks.optimize is not None:
            request = blocks.read_request(folder)
            with located("optimize"):
                request.check(data)
        with located("tracking"):
            tracking = blocks.tracking and resolve_uri(blocks.tracking, folder)
    inputs = blocks.inputs(path)
    return Config(data, spec, blocks.sampling, request, blocks.drift, tracking, inputs)


def read_request(path: Path) -> Request:
    """The `optimize` block alone. The file needs no other."""
    with located(path):
        blocks = parse_config(path, data={})
        if blocks.optimize is None:
            raise InputError("It has no `optimize` block. Add one: see docs/budgets.md.")
        return blocks.read_request(path.parent)


def parse_config(path: Path, **defaults: Any) -> Blocks:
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
    require_known("key", content, Blocks.model_fields)
    # A block or a key that is left empty takes its default.
    blocks = {
        name: given(block) if isinstance(block, dict) else block
        for name, block in given(content).items()
    }
    return Blocks(**defaults | blocks)


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, for its field to interpret: a geo `NO` is Norway, not false."""

    def construct_document(self, node: Any) -> Any:
        @cache
        def written_out(node: yaml.Node | tuple) -> int:
            parts = node if isinstance(node, tuple) else node.value
            if isinstance(parts, str):
                return len(parts)
            return len(parts) + sum(map(written_out, parts))

        _require_small(written_out(node))
        if isinstance(node, yaml.MappingNode):
            _join_model_blocks(node)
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
        mapping = {str(key): value for key, value in super().construct_mapping(node, deep).items()}
        # YAML's merge key: the mapping's own keys win, and then those of the first one merged.
        merged = mapping.pop("<<", [])
        if not isinstance(merged, list):
            merged = [merged]
        for other in merged:
            if not isinstance(other, dict):
                raise InputError(f"Line {node.start_mark.line + 1}: `<<` takes a mapping's alias.")
            mapping = other | mapping
        return mapping


def _join_model_blocks(config: yaml.MappingNode) -> None:
    """So that a script can append to a starter config, whether or not that has a `model` yet."""
    blocks = [
        (key, block)
        for key, block in config.value
        if key.value == "model" and isinstance(block, yaml.MappingNode)
    ]
    for later in blocks[1:]:
        _, first = blocks[0]
        first.value = [*first.value, *later[1].value]
        config.value.remove(later)


def _require_small(characters: int) -> None:
    if characters > LARGEST_CONFIG:
        raise InputError(
            f"With its aliases written out, it passes the limit of {LARGEST_CONFIG:,} characters. "
            "Check that it is the config, and move any long list of tests to a CSV file."
        )
