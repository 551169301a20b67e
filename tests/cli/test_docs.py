"""The manual's examples run, and print what it shows. tests/python runs those in Python."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
COMMANDS = (
    "solve",
    "factor",
    "matmul",
    "generate",
    "convert",
    "stencil",
    "circuit",
    "graph",
    "machine",
    "reconstruct",
)
SESSION = re.compile(r"^    \$ outcore (.*)\n((?:(?:    (?!\$).*)?\n)*)", re.M)


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)
    assert found
    return found


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def without_figures(line):
    figure = r"-?\d[\d.]*(e[-+]\d+)?( ?([KMGT]iB|[MGB]|min|ms|[sh])\b)?|#|(?<=thread)s"
    return re.sub(rf"{figure}|\s", "", line)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SESSION.search(page.read_text())], ids=lambda page: page.name
)
def test_the_commands_print_what_is_shown(outcore, page):
    for name in "examples", "machines":
        Path(name).symlink_to(ROOT / name)
    for words, shown in SESSION.findall(page.read_text()):
        command = [outcore.program, *shlex.split(words)]
        done = subprocess.run(command, capture_output=True, text=True, env=outcore.environment())
        shows_an_error = shown.startswith("    outcore: ")
        assert (done.returncode != 0) == shows_an_error, done.stdout + done.stderr
        printed = done.stderr if shows_an_error else done.stdout
        lines = set(map(without_figures, printed.splitlines())) | {"", "..."}
        assert not [line for line in shown.splitlines() if without_figures(line) not in lines]


def test_the_options_in_the_manual_are_those_of_the_program(outcore):
    def options_in(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))

    known = options_in("".join(output_of(outcore.program, name, "--help") for name in COMMANDS))
    manual = "".join(page.read_text() for page in PAGES)
    assert known - options_in(manual) <= {"--help", "--output"}
    assert options_in(" ".join(re.findall(r"\boutcore [a-z]+ [^`\n]*", manual))) <= known


def test_the_programs_run(outcore):
    drum = outcore.write("drum.stencil", blocks("stencil-language.md", "stencil")[0])
    assert outcore.ok("stencil", drum, "--steps", 80).result["fields"]["p"]["max"] > 0
    ghz = outcore.write("ghz.qasm", blocks("qasm.md", "qasm")[0])
    assert outcore.ok("circuit", ghz, "--set", "θ=pi").result["counts"] == {"001": 1024}


def compile_cpp(source, *options):
    Path("main.cpp").write_text(f"#include <outcore/outcore.h>\n{source}")
    output_of("c++", "-std=c++20", "-I", ROOT / "include", "main.cpp", *options)


def test_the_librarys_example_halves_a_matrix(outcore):
    (body,) = blocks("library.md", "cpp")
    compile_cpp(f"int main() {{\n{body}}}", "-L", BUILD, "-loutcore", f"-Wl,-rpath,{BUILD}")
    a = np.random.default_rng(0).random((1100, 30))
    outcore.save("A.npy", a)
    output_of("./a.out")
    assert (np.load("half.npy") == a / 2).all()


def test_the_examples_of_arrays_give_numpys_answers(outcore):
    bodies = "".join(f"{{\n{body}}}\n" for body in blocks("arrays.md", "cpp"))
    source = f"#include <iostream>\nint main() {{\n{bodies}}}"
    compile_cpp(source, "-L", BUILD, "-loutcore", f"-Wl,-rpath,{BUILD}")
    random = np.random.default_rng(0)
    a, b, volume = random.random((40, 90)), random.random(40), random.random((20, 70, 3), "f4")
    for name, array in {"A": a, "B": a.T, "y": b, "volume": volume}.items():
        outcore.save(f"{name}.npy", array)
    assert output_of("./a.out") == "3 2\n"
    np.testing.assert_allclose(np.load("x.npy"), np.linalg.solve(a @ a.T, b))
    assert (np.load("doubled.npy") == 2 * volume).all()


def test_the_example_of_lazy_arrays_standardises_a_matrix(outcore):
    (program,) = blocks("lazy.md", "cpp")
    compile_cpp(program, "-L", BUILD, "-loutcore", f"-Wl,-rpath,{BUILD}")
    a = np.random.default_rng(0).random((1100, 30))
    outcore.save("A.npy", a)
    output_of("./a.out")
    np.testing.assert_allclose(np.load("standard.npy"), (a - a.mean(0)) / a.std(0), atol=1e-12)


def test_the_example_of_a_scan_gives_the_commands_volume(outcore):
    (body,) = blocks("reconstruct.md", "cpp")
    compile_cpp(f"int main() {{\n{body}}}", "-L", BUILD, "-loutcore", f"-Wl,-rpath,{BUILD}")
    cone = "--source-distance", 210, "--detector-distance", 850, "--pixel", 0.2
    outcore.ok("generate", "phantom", 32, "-o", "scan.npy", *cone)
    outcore.ok("reconstruct", "scan.npy", "-o", "expected.npy", *cone)
    output_of("./a.out")
    np.testing.assert_allclose(np.load("volume.npy"), np.load("expected.npy"), atol=1e-5)


def test_a_message_for_cpp_names_fields_and_leaves_names_of_files_alone(outcore):
    source = """#include <iostream>
    int main() {
      outcore::Runtime runtime({.device = "cpu"});
      for (const outcore::SolveOptions& options : std::vector<outcore::SolveOptions>{
               {.method = outcore::Method::cholesky},
               {.method = outcore::Method::cg, .iteration = {.max_iterations = -1}}}) {
        try { outcore::solve(runtime, "a --tile.npy", options); }
        catch (const outcore::Error& error) { std::cout << error.what() << "\\n"; }
      }
    }"""
    compile_cpp(source, "-L", BUILD, "-loutcore", f"-Wl,-rpath,{BUILD}")
    outcore.save("a --tile.npy", -np.eye(3))
    first, second = output_of("./a.out").splitlines()
    assert first.startswith("a --tile.npy: ") and first.endswith("try `method = Method::lu`")
    assert second.startswith("`max_iterations` -1 is out of range")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")
def test_the_ported_loop_nest_compiles(outcore):
    head = "#include <outcore/cuda.h>\nusing outcore::View;\n"
    launch = (
        "void launch_accumulate(cudaStream_t, View<const float>, View<const float>, View<float>);"
    )
    body = "".join(blocks("porting.md", "cpp"))
    headers = Path(shutil.which("nvcc")).resolve().parents[1] / "include"
    source = f"{head}{launch} void port(long n, long side) {{\n{body}}}"
    compile_cpp(source, "-fsyntax-only", "-I", headers)


def test_the_slurm_script_queues_itself_again_until_it_is_done(outcore):
    """No Slurm takes part: this `srun` starts one process, and the faulty disk signals it."""
    outcore.write("srun", '#!/bin/sh\nwhile [ "$1" != outcore ]; do shift; done\nexec "$@"\n')
    outcore.write("scontrol", '#!/bin/sh\necho "$@" >>asked\n')
    for name in "srun", "scontrol":
        os.chmod(name, 0o755)
    outcore.ok("generate", "spd", 900, "-o", "A.npy")
    outcore.save("b.npy", np.load("A.npy").sum(axis=1))
    slurm = {"PATH": f"{Path.cwd()}:{BUILD}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    script = "bash", "-c", blocks("clusters.md", "bash")[0]
    # A signal at the first write may come so late that the job rightly finishes.
    first = subprocess.run(script, env=outcore.environment(on_read="A.npy", signal=10) | slurm)
    assert (first.returncode, Path("asked").read_text()) == (75, "requeue 7\n")
    output_of(*script, env=outcore.environment() | slurm)
    np.testing.assert_allclose(np.load("x.npy"), 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
