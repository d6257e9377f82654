"""Redraw the manual's pictures, and rewrite the output that the tutorial shows.

Run `python docs/make_pictures.py`. It needs the `dev` extra, and `bash` and `chromium` on the PATH.
The tutorial's prose and the pictures' captions describe these results, so read them again after.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import sync_playwright

import calmmm as cm

DOCS = Path(__file__).resolve().parent
PICTURES = DOCS / "pictures"
TUTORIAL = DOCS / "tutorial.md"
# A block of code, and the block of its output if one follows.
EXAMPLE = re.compile(r"(```(python|sh)\n(.*?)```\n)(\n```text\n.*?```\n)?", re.DOTALL)


def run_python(code: str, names: dict[str, Any]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def run_shell(code: str) -> str:
    """Run commands with this interpreter's calmmm, and return their standard output."""
    command = f'calmmm() {{ {shlex.quote(sys.executable)} -m calmmm "$@"; }}\n{code}'
    result = subprocess.run(["bash", "-ec", command], stdout=subprocess.PIPE, text=True, check=True)
    return result.stdout.replace(str(Path.cwd()), "/your/folder")


def rewrite_tutorial() -> dict[str, Any]:
    """Run the tutorial in the current folder, and return the names that its Python defines."""
    names: dict[str, Any] = {}

    def with_output(example: re.Match[str]) -> str:
        block, language, code, shown = example.groups()
        output = run_python(code, names) if language == "python" else run_shell(code)
        lines = "".join(f"{line.rstrip()}\n" for line in output.splitlines())
        return f"{block}\n```text\n{lines}```\n" if shown else block

    page = EXAMPLE.sub(with_output, TUTORIAL.read_text(encoding="utf-8"))
    TUTORIAL.write_text(page, encoding="utf-8")
    return names


def draw_tutorial(names: dict[str, Any]) -> None:
    """Draw the tutorial's market, which is national and has hidden demand."""
    analyzer = names["analyzer"]
    study = cm.studies.prior_sensitivity(names["fit"], factors=[0.5, 2], channels=["tv"])
    save(
        allocation=names["plan"].chart(),
        lift_test=analyzer.experiments().chart(),
        study=study.chart(),
        with_and_without_tests=analyzer.roi_with_and_without_tests().chart(),
    )
    # As SVG, its many dots would make a large file.
    prediction = io.BytesIO()
    analyzer.predict().chart().save(prediction, format="png", scale_factor=1.25)
    save_png(prediction.getvalue(), "prediction")


def draw_demo() -> None:
    """Draw the market of `calmmm demo`, whose eight geos say more about the curves."""
    run_shell("calmmm demo --out demo")
    analyzer = cm.Analyzer(cm.load("demo"))
    save(
        carryover=analyzer.carryover().chart(),
        contribution=analyzer.contribution().chart(),
        priors=analyzer.priors().chart("video"),
        response_curves=analyzer.response_curves().chart(),
        roi=analyzer.roi().chart(),
        saturation=analyzer.saturation().chart(),
    )
    save_png(screenshot(Path("demo/report.html")), "report")


def draw_validation() -> None:
    """Draw the result of the example in the page on validation."""
    names: dict[str, Any] = {}
    example = EXAMPLE.search((DOCS / "validation.md").read_text(encoding="utf-8"))
    assert example is not None
    run_python(example[3], names)
    save(validation=names["validation"].chart())


def save(**charts: Any) -> None:
    for name, chart in charts.items():
        # Panels go two to a row, so that their text can be read at the width of a page.
        narrow = chart.properties(columns=2) if hasattr(chart, "columns") else chart
        narrow.save(PICTURES / f"{name}.svg")


def save_png(content: bytes, name: str) -> None:
    """Save with few enough colours to keep the file small."""
    image = Image.open(io.BytesIO(content)).convert("RGB")
    image.quantize(128, Image.Quantize.FASTOCTREE).save(PICTURES / f"{name}.png", optimize=True)


def screenshot(report: Path) -> bytes:
    """The report's first screen, as a PNG."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": 900, "height": 775}, device_scale_factor=1.5, offline=True
        )
        page.goto(report.resolve().as_uri())
        page.locator(".chart svg.marks").first.wait_for()
        return page.screenshot()


def main() -> None:
    warnings.simplefilter("ignore", cm.HealthWarning)  # The tutorial prints them itself.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_tutorial(rewrite_tutorial())
        draw_demo()
        draw_validation()


if __name__ == "__main__":
    main()
