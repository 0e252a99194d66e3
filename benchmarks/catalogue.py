"""The workloads. Each has an experiment in workloads/, a program in c/ and a function in numpy_peers/."""

from pathlib import Path

FOLDER = Path(__file__).parent

RULES = (
    "surprise",
    "surprise_distance",
    "party_of_six",
    "short_table",
    "long_table",
    "text",
    "small_keep",
    "large_keep",
    "successes",
    "exploding",
    "percentile",
    "large_values",
    "rolled_traits",
    "hundred_members",
    "given",
    "deck",
    "wide",
    "many_figures",
)
REPEATS = ("fight_4v6", "fight_1v1", "fight_20v40", "fight_rarely_long", "fight_bx", "craps", "chase")


def experiment_file(name: str) -> Path:
    return FOLDER / "workloads" / f"{name}.toml"
