"""The YAML file that describes a fit."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from calmmm.data.dataset import Data
from calmmm.data.reading import read_block
from calmmm.errors import InputError, located
from calmmm.experiments import read_experiments
from calmmm.sampling.settings import Sampling
from calmmm.spec import ModelSpec
from calmmm.validation import Frozen

# In characters, both as written and with each alias written out.
LARGEST_CONFIG = 250_000


class Config(NamedTuple):
    data: Data
    spec: ModelSpec
    sampling: Sampling
    inputs: list[Path]
    """The files that were read."""


class _Blocks(Frozen):
    data: dict[str, Any]
    model: dict[str, Any] | None = None
    sampling: dict[str, Any] | None = None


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
        blocks, inputs = read_blocks(path), [path]
        with located("sampling"):
            sampling = Sampling(**blocks.sampling or {})
        with located("model"):
            model = dict(blocks.model or {})
            if isinstance(model.get("experiments"), str):
                inputs.append(path.parent / model["experiments"])
                model["experiments"] = read_experiments(inputs[-1])
            spec = ModelSpec(**{key: value for key, value in model.items() if value is not None})
        with located("data"):
            data = read_block(blocks.data, path.parent)
        return Config(data, spec, sampling, [*inputs, path.parent / blocks.data["path"]])


def read_blocks(path: Path) -> _Blocks:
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
    return _Blocks(**content)


def _require_small(characters: int) -> None:
    if characters > LARGEST_CONFIG:
        raise InputError(
            f"With its aliases written out, it passes the limit of {LARGEST_CONFIG:,} characters. "
            "Check that it is the config, and move any long list of tests to a CSV file."
        )
