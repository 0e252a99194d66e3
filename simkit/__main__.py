"""Starts the `simkit` command."""

import gc


def main() -> None:
    # Imports and graphs make many objects that last, and searching them for garbage is a fifth of a run.
    gc.set_threshold(500_000)
    from simkit import cli

    try:
        cli.main(prog_name="simkit")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
