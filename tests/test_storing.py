"""Saved results and pins: what they hold, and that a set of them is never half written or mixed."""

import errno
import shutil
import signal
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import simkit
from tests.command_helpers import ATTACK, ROOT, command, contents, edit, posix_only, process, rows, write

pytestmark = pytest.mark.usefixtures("own_folder")

TABLES = ("summary", "distribution", "differences")
STUDY = """
ruleset = "house"
trials = 20_000
report = ["party.acts_first", "party.free_actions", "distance given even"]
party.members = ["ranger", { like = "thief", level = 5, surprised_on = "d3" }]
variants = { few = { monsters.members = "2 bugbear" }, many = { monsters.members = "2d4 orc" } }
sweep.rules.side.roll = ["d6", "d8"]
"""


def test_the_saved_tables_are_the_results():
    write("attack.toml", ATTACK + "variants = { a = {}, b = { params.bonus = 6 } }")
    command("run attack.toml")
    result = simkit.run("attack.toml")
    for table in TABLES:
        frame, saved = getattr(result, table), Path("results/attack", table)
        assert frame.height
        assert pl.read_parquet(saved.with_suffix(".parquet")).equals(frame)
        assert pl.read_csv(saved.with_suffix(".csv"), schema=frame.schema).equals(frame)


def test_the_record_repeats_the_run_elsewhere_and_after_the_rules_change(monkeypatch):
    shutil.copytree(ROOT / "configs", "game/configs")
    write("game/configs/house.toml", 'extends = "bx"\nside.acts_first = "foe.surprised and d4 > 1"')
    write("game/study.toml", STUDY)
    command("run game/study.toml --out first --seed 9 --precision 1% --set params.terrain=marsh")
    first = {path.name: data for path, data in contents("first").items()}
    edit("game/configs/bx.toml", "<= 2", "<= 4")
    write("game/configs/house.toml", 'extends = "bx"')
    write("game/configs/bestiary.toml", "[bugbear]\nbx_surprises_on = 6")
    for folder in ("game", "elsewhere"):
        record = write(f"{folder}/copy.toml", first["record.toml"].decode())
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            command("run", record.name)
            again = {path.name: data for path, data in contents("results/copy").items()}
        assert [again[f"{table}.csv"] for table in TABLES] == [first[f"{table}.csv"] for table in TABLES]


FORMAT_1 = """\
# Everything that made these results. `simkit run` on this file gives them again.
format = 1
simkit = "0.1.0"
trials = 1000
seed = 4
ruleset = "coin"

[party]
members = "gambler"

[set]
"params.edge" = 1

[rulesets.coin]
params = { edge = 0 }
traits = { luck = 1 }
side = { acts_first = "is_party and d6 <= max(members.luck) + edge" }

[creatures.gambler]
luck = 4
"""


def test_a_record_in_format_1_still_opens():
    write("record.toml", FORMAT_1)
    first = rows("run record.toml")[0]
    assert (first["metric"], first["fraction"], first["trials"]) == ("party.acts_first", "5/6", 1000)
    edit("record.toml", "format = 1", "format = 2")
    assert "upgrade simkit" in command("run record.toml", status=2).stderr


def test_out_leaves_other_files_alone():
    write("attack.toml", ATTACK)
    for name in ("notes.txt", "summary.old", "summary.csv.bak", "old/summary.csv", "0"):
        write(f"mine/{name}", name)
    mine = contents("mine")
    command("run attack.toml --out mine")
    command("run attack.toml --out mine --seed 1")
    assert mine.items() <= contents("mine").items()
    assert [each.name for each in Path("mine").iterdir() if each.is_dir()] == ["old"]


def test_no_save_and_odds_write_nothing(own_folder):
    write("attack.toml", ATTACK)
    command("run attack.toml --no-save")
    command("odds d6")
    simkit.run("attack.toml")
    assert [each.name for each in own_folder.iterdir()] == ["attack.toml"]


@pytest.mark.parametrize("name", ["pins", "Pins", "..", "my [red] règle", "=1+1"])
def test_results_get_a_folder_of_their_own_whatever_the_file_is_called(name):
    write(f"{name}.toml", f'title = "../../escape"\n{ATTACK}variants."../out" = {{}}')
    command("run", f"{name}.toml")
    (folder,) = {path.parent for path in contents(".") if path.name != f"{name}.toml"}
    assert folder.parent == Path("results")
    assert folder.name.lower() != "pins"


@pytest.mark.parametrize(
    ("blocker", "complaint"),
    [("out", "a file has the folder's name"), ("out/summary.csv/mine", "is a folder")],
)
def test_something_in_the_way_is_left_there(blocker, complaint):
    write("attack.toml", ATTACK)
    write(blocker, "mine")
    assert complaint in command("run attack.toml --out out", status=2).stderr
    assert Path(blocker).read_text(encoding="utf-8") == "mine"


@pytest.fixture(params=["run one.toml", "pin one.toml two.toml"])
def rewrite(request):
    """A command that has been run once, and whose next run will change all its figures."""
    for name in ("one.toml", "two.toml"):
        write(name, ATTACK)
    command(request.param)
    return f"{request.param} --set params.bonus=9"


def at_call(monkeypatch, method, number, act):
    real, calls = getattr(Path, method), []

    def wrapped(*arguments):
        calls.append(arguments)
        if len(calls) == number:
            act()
        return real(*arguments)

    monkeypatch.setattr(Path, method, wrapped)


def disk_full():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("method", "call"), [("write_bytes", 2), ("replace", 2), ("replace", 4), ("replace", 9)]
)
def test_a_full_disk_changes_nothing(rewrite, method, call, monkeypatch):
    before = contents("results")
    at_call(monkeypatch, method, min(call, 4) if "pin" in rewrite else call, disk_full)
    assert "No space left" in command(rewrite, status=2).stderr
    assert contents("results") == before


@posix_only
def test_a_real_limit_on_file_size_changes_nothing(rewrite):
    import resource

    before = contents("results")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))  # noqa: E731
    with process(f"{rewrite} --engine exact", {"PYTHONDONTWRITEBYTECODE": "1"}, preexec_fn=limit) as running:
        assert "nothing was changed" in running.communicate()[1]
    assert contents("results") == before


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
def test_ctrl_c_leaves_the_old_set_or_the_new(rewrite, method, monkeypatch):
    before = contents("results")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch:
            at_call(patch, method, 2, lambda: signal.raise_signal(signal.SIGINT))
            command(rewrite, status=130)
    finally:
        signal.signal(signal.SIGINT, usual)
    left = contents("results")
    command(rewrite)
    assert left == (before if method == "write_bytes" else contents("results"))


@pytest.fixture
def slow_disk(monkeypatch):
    real = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *arguments: time.sleep(0.005) or real(*arguments))


@pytest.mark.usefixtures("slow_disk")
def test_two_runs_at_once_leave_one_whole_set():
    results = [simkit.run(tomllib.loads(ATTACK), seed=seed) for seed in range(4)]
    sets = [{path.name: data for path, data in contents(each.save("alone")).items()} for each in results]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.save("shared"), results))
    assert {path.name: data for path, data in contents("shared").items()} in sets


@pytest.mark.usefixtures("slow_disk")
def test_two_pinnings_at_once_leave_one_whole_set():
    for number in range(6):
        write(f"all/{number}.toml", ATTACK)
    simkit.pin("all")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda bonus: simkit.pin("all", set={"params.bonus": bonus}), range(4)))
    pins = contents("results/pins")
    assert (len(pins), len(set(pins.values()))) == (6, 1)
