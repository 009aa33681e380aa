"""The benchmark: `python run.py [SECTION ...]`, or `make bench ONLY="fits bias"`."""

from costs import adjustment, comparing, scaling
from measuring import chosen
from peers import bias, fits, others, replicates, trials
from results import record
from waits import commands, files, panels, planning

if __name__ == "__main__":
    beside_peers = replicates, fits, others, trials, bias
    beside_itself = adjustment, comparing, scaling
    for section in chosen(*beside_peers, *beside_itself, files, planning, commands, panels):
        record(section.__name__, section())
