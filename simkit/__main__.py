from simkit.cli import main

main(prog_name="simkit")
