"""The YAML file that describes a fit."""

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


class Config(NamedTuple):
    data: Data
    spec: ModelSpec
    sampling: Sampling


class _Blocks(Frozen):
    data: dict[str, Any]
    model: dict[str, Any] | None = None
    sampling: dict[str, Any] | None = None


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, for its field to interpret: a geo `NO` is Norway, not false."""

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
        blocks = _Blocks(**_parse(path))
        with located("sampling"):
            sampling = Sampling(**blocks.sampling or {})
        with located("model"):
            model = dict(blocks.model or {})
            if isinstance(model.get("experiments"), str):
                model["experiments"] = read_experiments(path.parent / model["experiments"])
            spec = ModelSpec(**{key: value for key, value in model.items() if value is not None})
        with located("data"):
            return Config(read_block(blocks.data, path.parent), spec, sampling)


def _parse(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_text(encoding="utf-8-sig"), _Loader)
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"It is not valid YAML in UTF-8: {error}") from None
    if not isinstance(content, dict):
        raise InputError("A config needs a `data:` block. See docs/config.md.")
    return content
