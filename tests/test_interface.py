"""Every public call can be made from its signature and its docstring."""

import inspect
import re

import pytest
from manual import example

import calmmm as cm
from calmmm.inference.settings import Sampling
from calmmm.planning.request import Request
from calmmm.planning.window import Scope

MODULES = (cm.priors, cm.studies, cm.components)
# Results whose every method is public.
CLASSES = (
    cm.Analyzer,
    cm.Fit,
    cm.Estimate,
    cm.Allocation,
    cm.Priors,
    cm.Comparison,
    cm.LeaveOneOut,
    cm.Validation,
)


def public_objects():
    found = {name: getattr(cm, name) for name in cm.__all__}
    for module in MODULES:
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    for kind in CLASSES:
        methods = inspect.getmembers(kind, inspect.isfunction)
        found |= {f"{kind.__name__}.{name}": f for name, f in methods if not name.startswith("_")}
    return {name: each for name, each in found.items() if callable(each)}


PUBLIC = public_objects()
FUNCTIONS = {name: each for name, each in PUBLIC.items() if not inspect.isclass(each)}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_parameter_is_named_typed_and_described(name):
    text = inspect.getdoc(FUNCTIONS[name])
    for parameter in inspect.signature(FUNCTIONS[name]).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        if parameter.name != "self":
            assert parameter.annotation is not parameter.empty
            assert re.search(rf"^    \*?{parameter.name}: ", text, re.M), parameter.name


def test_each_has_an_example():
    for name in PUBLIC:
        compile(example(PUBLIC[name]), name, "exec")


@pytest.mark.parametrize("record", [cm.ModelSpec, cm.Experiment, cm.Run])
def test_each_field_is_described(record):
    assert re.findall(r"^    (\w+): ", inspect.getdoc(record), re.M) == list(record.model_fields)


@pytest.mark.parametrize(
    ("function", "model", "without"),
    [
        (cm.fit, Sampling, ()),
        (cm.Analyzer.optimize, Request, ()),
        (cm.Analyzer.next_tests, Request, ("plans", "free")),
        (cm.Analyzer.compare_plans, Scope, ()),
    ],
)
def test_keywords_have_the_defaults_of_a_config(function, model, without):
    parameters = inspect.signature(function).parameters
    defaults = {n: field.default for n, field in model.model_fields.items() if n not in without}
    assert {name: parameters[name].default for name in defaults} == defaults


def test_results_are_exported_and_a_fit_shows_little(mixed_fit):
    for name, function in FUNCTIONS.items():
        result = inspect.signature(function).return_annotation
        if getattr(result, "__module__", "").startswith("calmmm"):
            assert result in PUBLIC.values(), name
    shown = {name for name in dir(mixed_fit) if not name.startswith("_")}
    documented = {"data", "spec", "health", "draws", "run", "save"}
    assert shown == documented | {"statistics", "terms", "warm_start"}


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::calmmm.HealthWarning")
def test_the_examples_run(tmp_path, monkeypatch):
    market = cm.simulate(periods=60, channels=2)
    fit = cm.fit(market.data)
    study = cm.fit_many({"default": (market.data, cm.ModelSpec())}, fit)
    names = {"cm": cm, "market": market, "data": market.data, "fit": fit, "study": study}
    # Those of validation run in its own tests, whose compiled programs they share.
    for name in (name for name in PUBLIC if not name.startswith(("validate", "Validation"))):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        exec(compile(example(PUBLIC[name]), name, "exec"), names | {"analyzer": cm.Analyzer(fit)})
