"""Starts the `simkit` command."""

import gc


def main() -> None:
    # Imports and graphs make many objects that last, and searching them for garbage is a fifth of a run.
    gc.set_threshold(500_000)
    try:
        from simkit import cli

        cli.main(prog_name="simkit")
    except KeyboardInterrupt:  # before the commands are there to handle it
        raise SystemExit(130) from None
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
