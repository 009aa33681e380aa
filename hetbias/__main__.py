from hetbias.cli import main

main(prog_name="hetbias")
