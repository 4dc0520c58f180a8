"""Every writing command leaves its output whole, its inputs alone, and nothing else behind."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest

from privacy_cost.tables import saving

pytestmark = pytest.mark.slow
COLUMNS = "--group race --prediction hired --keyed-by true_group"
COMMANDS = {
    "privatize": "privatize people.csv.gz --group race --epsilon 1 --domain a --domain b --out out.csv",
    "ask": "ask people.csv.gz --prediction hired --proxy a=pa --proxy b=pb --mechanism none --budget 50 --out out.csv",
    "report": f"report people.csv.gz {COLUMNS} --out out.html",
    "monitor": f"monitor people.csv.gz {COLUMNS} --period day --max-gap 0.5 --out out.html",
    "scores": "scores people.csv.gz --group race --label hired --prediction pa --keyed-by true_group --out out.html",
}
each_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, rng):
    chance = rng.choice([0.2, 0.8], 200)
    people = {
        "race": rng.choice(["a", "b"], 200),
        "hired": rng.integers(2, size=200),
        "pa": chance,
        "pb": (1 - chance).round(1),
    }
    pd.DataFrame(people | {"day": rng.integers(3, size=200)}).to_csv(tmp_path / "people.csv.gz", index=False)
    (tmp_path / "temporary").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def words(name):
    return COMMANDS[name].split()


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def in_a_process(folder, arguments, before="", **options):
    script = f"import sys\n{before}\nfrom privacy_cost.cli.main import main\nsys.exit(main())"
    environment = os.environ | {"TMPDIR": str(folder / "temporary"), "PYTHONDONTWRITEBYTECODE": "1"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 120} | options
    return subprocess.run([sys.executable, "-c", script, *arguments], env=environment, **options)


def signalling(number, where):
    """Sends the signal when that function has returned, so no test depends on timing."""
    return (
        f"import os, signal, privacy_cost.tables.saving as saving, privacy_cost.tables.formats.files as files\n"
        f"signal.signal({number}, signal.SIG_DFL); original = {where}\n"
        f"{where} = lambda *given: (original(*given), os.kill(os.getpid(), {number}))[0]"
    )


@each_command
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_while_writing(run, folder, name, number):
    run(*words(name))
    before = contents(folder)
    done = in_a_process(folder, words(name), signalling(number.value, "saving._finish"))
    assert (done.returncode, "Traceback" in done.stderr, contents(folder)) == (128 + number, False, before)


@pytest.mark.parametrize("name", ["privatize", "report"])
def test_sigterm_leaves_no_unpacked_table(folder, name):
    before = contents(folder)
    done = in_a_process(folder, words(name), signalling(signal.SIGTERM.value, "files.TableFile.unpacked"))
    assert (done.returncode, done.stderr, contents(folder)) == (143, "", before)


def test_a_copy_and_its_mechanism_file_are_replaced_together(run, folder):
    run(*words("privatize"))
    old = (folder / "out.csv").read_bytes()
    again = COMMANDS["privatize"].replace("--epsilon 1", "--epsilon 2").split()
    assert in_a_process(folder, again, signalling(signal.SIGTERM.value, "os.replace")).returncode == 143
    epsilon = json.loads((folder / "out.csv.mechanism.json").read_text())["mechanism"]["epsilon"]
    assert (epsilon, (folder / "out.csv").read_bytes() == old) == (2, False)


def test_under_nohup_a_hangup_stays_ignored(folder):
    hanging_up = signalling(signal.SIGHUP.value, "saving._finish").replace("SIG_DFL", "SIG_IGN")
    assert in_a_process(folder, words("report"), hanging_up).returncode == 0


@pytest.mark.parametrize(
    ("name", "suffix"), [*((name, None) for name in COMMANDS), ("ask", "parquet"), ("privatize", "parquet")]
)
def test_a_full_disk(run, folder, name, suffix):
    """A limit on the size of files stands in for it. The limit applies only once the output is begun."""
    pd.read_csv("people.csv.gz").to_parquet("people.parquet")
    arguments = [word.replace(".csv.gz", ".parquet").replace(".csv", f".{suffix or 'csv'}") for word in words(name)]
    arguments[1] = "people.csv.gz" if name == "privatize" and not suffix else arguments[1]
    run(*arguments)
    before = contents(folder)
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    filling = "import resource, privacy_cost.tables.saving as saving; naming = saving._naming\n"
    filling += f"saving._naming = lambda output: ({limit}, naming(output))[1]"
    done = in_a_process(folder, arguments, filling)
    assert (done.returncode, "privacy-cost: The disk" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert contents(folder) == before


def test_a_disk_that_says_so_only_at_the_end(run, folder, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(saving.os, "fsync", refuse)
    before = contents(folder)
    assert ("The disk is full" in run(*words("report"))[2], contents(folder)) == (True, before)


@each_command
def test_a_link_is_written_through_and_the_file_keeps_its_mode(run, folder, name):
    link, real = folder / words(name)[-1], folder / "temporary" / f"real{os.path.splitext(words(name)[-1])[1]}"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    assert run(*words(name))[0] != 2
    assert (link.is_symlink(), real.stat().st_mode & 0o777, real.stat().st_size > 1000) == (True, 0o600, True)
    if name == "privatize":
        assert [
            json.loads(run("audit", one, "--prediction=hired", "--json")[1])["epsilon"] for one in (link, real)
        ] == [1, 1]


@each_command
def test_a_pipe_is_written_to(run, folder, name):
    os.mkfifo(pipe := folder / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    status, said, _ = run(*words(name)[:-1], pipe)
    reader.join(60)
    assert (status != 2, pipe.is_fifo(), len(received[0]) > 1000) == (True, True, True)
    assert (list(folder.glob("*.json")), '"format_version":1' in said) == ([], name == "privatize")


def test_standard_output_gets_the_file_and_nothing_else(folder):
    (folder / "link").symlink_to(log := folder / "log")
    log.write_text("earlier\n")
    with log.open("a") as appending:
        done = in_a_process(folder, [*words("privatize")[:-1], "link"], stdout=appending)
    lines = log.read_text().splitlines()
    assert (lines[:2], len(lines), "Wrote" in done.stderr) == (["earlier", "race,hired,pa,pb,day"], 202, True)


def test_no_input_is_overwritten(run, folder):
    run(*words("privatize"))
    (folder / "m.json").write_text('{"type": "randomized_response", "epsilon": 1, "groups": ["a", "b"]}')
    (folder / "parts").mkdir()
    pd.read_csv("people.csv.gz").to_parquet("parts/1.parquet")
    os.link("people.csv.gz", "twin.html")
    before = contents(folder)
    for command in (
        "report out.csv --prediction hired --out out.csv.mechanism.json",
        "report people.csv.gz --group race --prediction hired --mechanism m.json --out m.json",
        "privatize people.csv.gz --group race --mechanism out.csv.mechanism.json --out out.csv",
        f"report parts {COLUMNS} --out parts/1.parquet",
        f"report people.csv.gz {COLUMNS} --out twin.html",
    ):
        assert "which is the input" in run(*command.split())[2], command
    assert contents(folder) == before


def test_a_second_copy_says_that_it_spends_epsilon_again(run):
    assert ["second draw spends ε again" in run(*words("privatize"))[2] for _ in range(2)] == [False, True]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("column", ["answer", "race"])
def test_a_sample_with_answers_is_not_drawn_over(run, folder, suffix, column):
    command, path = [*words("ask")[:-1], f"out.{suffix}"], folder / f"out.{suffix}"
    assert [run(*command)[0] for _ in range(2)] == [0, 0]
    sample = getattr(pd, f"read_{suffix}")(path)
    sample.loc[sample.ask == 1, column] = "c"
    getattr(sample, f"to_{suffix}")(path, index=False)
    before = contents(folder)
    assert ("may hold answers" in run(*command)[2], contents(folder)) == (True, before)
