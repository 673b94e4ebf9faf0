"""The report of a large study.

40,000 genes with symbols, in two conditions at six times × 3. Seconds are on the clock, the least of three, in headless
Chromium from a file. A page is open when it shows the findings and its tables work. The plotting library then starts,
which holds the page for most of the time until the figures in view can be drawn. The others are drawn as the reader scrolls or
pauses. The baseline is release 0.1.0, whose tables work once all is drawn; uv installs it from the git history.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import exprlab
from benchmarks._timing import CURRENT, RELEASED
from validation._harness import Row

_COMMANDS = {
    "run": "--group condition --period 24",
    "rhythm": "--period 24 --where condition=control",
}
_COMMANDS |= {"diff": "--group condition"}
_FILTER = """async (input) => {
  const start = performance.now();
  input.value = "<0.5";
  input.dispatchEvent(new Event("input"));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


def measure():
    data = exprlab.simulate.compare_data(n_genes=40_000).data
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, browser = (
            Path(scratch),
            playwright.chromium.launch(executable_path=shutil.which("chromium")),
        )
        table = data.values.set_axis([f"ENSMUSG{7 * n:011}" for n in range(len(data.values))])
        table.insert(0, "symbol", [f"Gm{n * 7919 % 99991}" for n in range(len(table))])
        table.rename_axis("gene").to_csv(folder / "table.tsv", sep="\t")
        data.samples.to_csv(folder / "samples.tsv", sep="\t")
        return [row for command in _COMMANDS for row in _rows(command, folder, browser)]


def _rows(command, folder, browser):
    reports = []
    for name, program in (("new", CURRENT), ("old", RELEASED)):
        arguments = (
            f"{command} table.tsv --samples samples.tsv {_COMMANDS[command]} --quiet".split()
        )
        subprocess.run([*program, *arguments, "--out", command + name], cwd=folder, check=True)
        reports.append(folder / (command + name) / "report.html")
    size, before = (report.stat().st_size / 1e6 for report in reports)
    yield Row(f"`{command}`: size", f"{size:.1f} MB", f"{before:.1f} MB", "≤ 12 MB", size <= 12)
    runs = [_timed(browser, reports[0], ("tables", "opened", "ready")) for _ in range(3)]
    opened, first, drawn, filtered = map(min, zip(*runs, strict=True))
    before = min(_timed(browser, reports[1], ("ready",))[0] for _ in range(3))
    text = f"{opened:.2f} s ({opened / before:.0%}); figures in view after {first:.1f} s, all after {drawn:.1f} s"
    yield Row(f"`{command}`: opening", text, f"{before:.2f} s", "≤ a third", opened <= before / 3)
    yield Row(
        f"`{command}`: filtering a column", f"{filtered:.0f} ms", "", "≤ 100 ms", filtered <= 100
    )


def _timed(browser, report, states):
    page, start = browser.new_page(), time.perf_counter()
    page.goto(report.as_uri(), timeout=300_000, wait_until="commit")
    seconds = []
    for state in states:
        page.wait_for_function(f"() => document.body?.dataset.{state}", timeout=300_000)
        seconds.append(time.perf_counter() - start)
    box = page.get_by_label("Filter q-value").first
    filtered = box.evaluate(_FILTER) if "tables" in states else 0
    page.close()
    return *seconds, filtered
