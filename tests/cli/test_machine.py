"""`outcore machine`, its cache, and machine files."""

import json
from pathlib import Path

import pytest
from conftest import ROOT
from matrices import MIB

DRY = "solve", "spd:3000", "--tile", 1500


@pytest.fixture
def cache(outcore, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(outcore.folder / "cache"))
    return outcore.folder / "cache" / "outcore"


def test_what_is_measured_is_written_cached_and_planned_with(outcore, cache):
    assert "nominal" in outcore.ok(*DRY, "--dry-run").json["plan"]["speeds"]
    outcome = outcore.run("machine", "-o", "here.json", "--device", "cpu")
    assert outcome.status == 0, outcome.stderr
    (cached,) = cache.iterdir()
    assert json.loads(Path("here.json").read_text()) == outcome.result
    assert json.loads(cached.read_text()) == outcome.result

    local = outcore.ok(*DRY, "--dry-run", "--memory", "1G").json
    described = outcore.ok(*DRY, "--machine", "here.json", "--memory", "1G").json
    assert "measured" in local["plan"]["speeds"]
    assert described["time"]["predicted_s"] == pytest.approx(local["time"]["predicted_s"], rel=0.02)


def test_a_large_problem_measures_once_within_its_budget_and_mends_a_damaged_cache(outcore, cache):
    least = outcore.least("machine")
    words = "solve", "spd:4096", "--dry-run", "--device", "cpu", "--memory", least + 8 * MIB
    first = outcore.ok(*words).json
    (cached,) = cache.iterdir()
    figures = cached.read_text()
    second = outcore.ok(*words).json
    assert cached.read_text() == figures
    assert first["time"]["predicted_s"] == second["time"]["predicted_s"]
    assert first["traffic"] == second["traffic"]

    cached.write_text(figures[:100])
    assert "measured" in outcore.ok(*words).json["plan"]["speeds"]


@pytest.mark.parametrize("path", sorted((ROOT / "machines").iterdir()), ids=lambda path: path.name)
def test_an_example_names_its_sources_and_takes_about_as_long_as_its_arithmetic(outcore, path):
    machine = json.loads(path.read_text())
    assert machine["sources"]
    gflops = machine["cpu"]["cores"] * machine["cpu"]["each_core"]["double_gflops"]["product"]
    gflops += sum(gpu["count"] * gpu["double_gflops"]["product"] for gpu in machine.get("gpus", []))
    gflops *= machine.get("cluster", {}).get("nodes", 1)
    report = outcore.ok(
        "solve", "general:300000", "--machine", path, "--tile", 3072, "--memory", "15G"
    )
    assert "result" not in report.json
    assert report.json["time"]["predicted_s"] > 2 / 3 * 300000**3 / gflops / 1e9


def figures_of(node, path=()):
    items = node.items() if isinstance(node, dict) else enumerate(node)
    for key, value in items:
        if isinstance(value, dict | list):
            yield from figures_of(value, (*path, key))
        elif isinstance(key, str) and not isinstance(value, str):
            yield (*path, key)


@pytest.mark.parametrize("value", ["missing", 0, -1, 1e30, "fast", None, True])
def test_every_figure_that_is_missing_zero_or_absurd_is_refused_by_its_key(outcore, value):
    paths = list(figures_of(json.loads((ROOT / "machines" / "8xh100.json").read_text())))
    assert len(paths) == 38
    for path in paths:

        def change(node, path=path):
            for key in path[:-1]:
                node = node[key]
            node[path[-1]] = value
            if value == "missing":
                del node[path[-1]]

        key = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in path)[1:]
        name = outcore.machine("m.json", change)
        outcore.fails(2, *DRY, "--machine", name, saying=f"m.json: {key} is ")


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (lambda m: m.update(version=2), "this outcore reads version 1"),
        (lambda m: m["disk"].update(reed_gb_per_s=1), 'disk."reed_gb_per_s" is not a known key'),
        (lambda m: m["links"][0].update(gpus=[0, 8]), "links[0].gpus names GPU 8"),
        (lambda m: m["links"][0].update(gpus=[1, 1]), "two GPUs or more"),
        (lambda m: m.update(gpus=m["gpus"] * 9), "more than 64 GPUs"),
        (lambda m: m.update(cpu=[]), "cpu must be a JSON object"),
        (lambda m: m["cpu"].update(cores=1.5), "whole number"),
    ],
)
def test_a_machine_of_the_wrong_shape_is_refused(outcore, change, saying):
    outcore.fails(2, *DRY, "--machine", outcore.machine("m.json", change), saying=saying)


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ('{"version": 1,\n "name": }', "line 2"),
        ('{"version": 1, "version": 1}', '"version" is given twice'),
        ("[" * 100_000, "nested"),
        (" " * 300_000, "at most 256 KiB"),
        ("", "not valid JSON"),
    ],
    ids=range(5),
)
def test_a_file_that_is_no_machine_is_refused(outcore, text, saying):
    outcore.fails(2, *DRY, "--machine", outcore.write("m.json", text), saying=saying)


def test_the_optional_figures_change_the_prediction_and_default_to_the_older_model(outcore):
    def predict(core, disk):
        def change(machine):
            machine["cpu"]["each_core"].update(core)
            machine["disk"].update(disk)

        words = "solve", "spd:3000", "--tile", 250, "--device", "cpu", "--threads", 1
        report = outcore.ok(*words, "--machine", outcore.machine("m.json", change)).json
        return report["time"]["predicted_s"]

    without = predict({}, {})
    assert predict({"packing_share": 1}, {}) == without
    assert predict({"packing_share": 0.1}, {}) < without < predict({}, {"core_us_per_request": 1e5})


def test_a_machine_file_as_an_editor_saves_it_reads_the_same(outcore):
    clean = ROOT / "machines" / "laptop.json"
    text = "\ufeff// Mine\n" + clean.read_text().replace("\n", "\r\n").replace("  ", "\t")
    edited = outcore.write("mein Gerät.json", text)
    times = [outcore.ok(*DRY, "--machine", name).json["time"] for name in (clean, edited)]
    assert times[0]["predicted_s"] == times[1]["predicted_s"]
