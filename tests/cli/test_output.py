"""Output formats, redaction and -o."""

import csv
import io
import json
import os
import pty
import re
import resource
import subprocess
from html.parser import HTMLParser

import pytest
from harness import FIXTURES, PROGRAM, answer, run
from made_up_logs import opennmt

PAIR = ["threads/one_gpu.log", "threads/two_gpu.log"]
HOSTILE = "=cmd|<script>alert(1)<b>*x*[a](b)`$y$\x1b[31m\"'.log"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.fixture
def hostile(tmp_path):
    (tmp_path / HOSTILE).write_bytes((FIXTURES / PAIR[1]).read_bytes())

    def render(kind):
        return run("compare", FIXTURES / PAIR[0], HOSTILE, "--format", kind, cwd=tmp_path).stdout

    return render


@pytest.mark.parametrize("kind", ["text", "markdown", "json", "csv", "html"])
def test_no_format_lets_an_escape_through(hostile, kind):
    text = hostile(kind)
    assert "alert(1)" in text
    assert "\x1b" not in text


def test_a_name_stays_text_in_html(hostile):
    page = Page(hostile("html"))
    assert "script" not in page.tags
    assert HOSTILE.replace("\x1b", "\\x1b") in page.text


def test_a_name_stays_text_in_markdown(hostile):
    prose = re.sub(r"(`{3,})text\n.*?\n\1\n", "", hostile("markdown"), flags=re.S)
    assert r"=cmd\|&lt;script&gt;alert(1)&lt;b&gt;\*x\*\[a\](b)\`\$y\$" in prose
    assert "<" not in prose


def test_a_name_is_no_formula_in_csv(hostile):
    (row,) = csv.DictReader(io.StringIO(hostile("csv")))
    assert row["run"] == "'" + HOSTILE.replace("\x1b", "\\x1b")
    assert float(row["speedup"]) == pytest.approx(1.79, rel=0.01)


def test_markdown_quotes_the_evidence_and_names_the_manual():
    text = run("compare", *PAIR, "--format", "markdown").stdout
    assert "| step time | 0.934 s | 1.041 s | 1.12x |" in text
    assert "Step 650/200000; acc: 22.05; ppl: 118.28" in text
    assert "man logscope-compare" in text


def test_the_page_is_self_contained_and_has_its_charts():
    page = Page(run("compare", *PAIR, "--format", "html").stdout)
    assert not page.attributes & {"src", "href"}
    for title in ["against steps", "against tokens", "against time", "From the ideal step"]:
        assert title in page.text
    assert "two_gpu.log: 118.3 at 650 steps" in page.text


def test_the_page_of_a_long_log_is_small_and_keeps_its_spike():
    log = opennmt(lambda step: 77 if step == 1_234_550 else 1, reports=60_000)
    html = run("summary", "-", "--format", "html", stdin=log).stdout
    assert len(html) < 300_000
    assert "77.0 s at 1.23M steps" in html


PRIVATE = [
    "/home/jsmith/secret-project/run",
    "C:\\Users\\jsmith\\secret-project\\run",
    "jsmith@bigbox17",
    "bigbox17:4242:4243 [0] NCCL INFO",
    "bigbox17:4242:4243 [0] ncclTopoPopulateNics(), topo.cc:1234 NCCL INFO",
    "10.20.30.40",
    "fe80::a00:27ff:fe4e:66a1",
    "https://wandb.ai/jsmith/secret-project",
    "bigbox17.lab.example.org",
]


@pytest.mark.parametrize("private", PRIVATE)
def test_redaction(tmp_path, private):
    folder = tmp_path / "secret-project notes"
    folder.mkdir()
    log = opennmt(ppl=lambda step: float("nan")).replace("\n", f"; {private}\n")
    (folder / "train.log").write_text(log)
    shown = run("summary", folder / "train.log", "--format", "markdown", "--no-redact").stdout
    assert private in shown
    for flags in [["--format", "markdown"], ["--json", "--redact"]]:
        text = run("summary", folder / "train.log", *flags).stdout
        assert not re.search(r"jsmith|secret-project|bigbox17|10\.20\.30|fe80|pytest", text)
        assert (
            "Step 50/100000; acc: 20.00; ppl: nan; xent: nan; lr: 0.00100; 8000/8000 tok/s" in text
        )


@pytest.mark.parametrize("private", [*PRIVATE, "waiting for bigbox17"])
def test_redaction_of_an_exported_trace(private):
    names = [f"load {private}", "forward", f"load {private}"]
    events = [{"ph": "X", "cat": "kernel", "name": "k", "tid": 7, "ts": 10, "dur": 50}] + [
        {"ph": "X", "cat": "user_annotation", "name": name, "tid": 1, "ts": 10 * at, "dur": 5}
        for at, name in enumerate(names)
    ]
    trace = json.dumps({"host_name": "bigbox17", "traceEvents": events})

    def annotations(*flags):
        exported = answer("timeline", "-", *flags, stdin=trace)["traceEvents"]
        return [event["name"] for event in exported if event.get("cat") == "annotation"]

    assert annotations() == names
    first, second, third = annotations("--redact")
    assert (second, third) == ("forward", first)
    assert first.startswith("load ")
    assert not re.search(r"jsmith|secret-project|bigbox17|10\.20\.30|fe80", first)


def test_redaction_leaves_a_report_without_secrets_as_it_is():
    args = ["compare", "450/s", "535/s", "--gpus", "1,2", "--params", "124M", "--link", "12GB/s"]
    assert run(*args, "--redact").stdout == run(*args).stdout


def test_the_ending_of_the_output_file_chooses_the_format(tmp_path):
    run("compare", *PAIR, "-o", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().startswith("<!DOCTYPE html>")


def test_output_never_replaces_an_input(tmp_path):
    log = tmp_path / "train.log"
    log.write_text(opennmt())
    (tmp_path / "link").symlink_to(log)
    for source, target in [(log, log), (log, tmp_path / "link"), (tmp_path, log)]:
        assert "one of the inputs" in run("summary", source, "-o", target, status=2).stderr
    assert log.read_text() == opennmt()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "page.html"
    target.write_text("old")
    done = subprocess.run(
        [PROGRAM, "compare", *PAIR, "-o", target],
        cwd=FIXTURES,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        check=False,
    )
    assert (done.returncode, target.read_text()) == (2, "old")
    assert "page.html: cannot write" in done.stderr
    assert list(tmp_path.iterdir()) == [target]


def test_a_full_disk_is_an_error():
    assert "No space left" in run("compare", *PAIR, "-o", "/dev/full", status=2).stderr


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, is_coloured):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    command = [PROGRAM, "compare", "100/s", "110/s", "--gpus", "1,2"]
    subprocess.run(command, stdout=theirs, env=environment, check=True)
    text = b""
    while b"poor-scaling" not in text:
        text += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[" in text) == is_coloured


def test_the_locale_changes_nothing():
    german = {"LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}
    assert answer("compare", *PAIR, env=german) == answer("compare", *PAIR)
