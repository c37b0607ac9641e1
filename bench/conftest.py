"""Prints the ratios after `pytest bench`."""

from collections import defaultdict

from scipy.stats import gmean

from bench.cases import KINDS
from bench.tools import arithmetic_peak, table

SCORING_PEERS = ("jax", "numpy", "faiss")


def pytest_terminal_summary(terminalreporter, config):
    times = defaultdict(dict)
    for run in config._benchmarksession.benchmarks:
        case, scale = run.params["case"], run.extra_info.get("generations", 1)
        times[case][run.params.get("who", run.name.split("[")[0])] = run.stats.min / scale

    scoring, running, libraries, operators = [], [], [], []
    for case, own in times.items():
        peers = {name: own[name] for name in SCORING_PEERS if name in own}
        best = min(peers, key=peers.get, default=None)
        if best and "rbfga" in own:
            ours = own["rbfga"]
            scoring.append((case, ours * 1e3, case.flops / ours / 1e9, best, peers[best] / ours))
        if ours := own.get("test_generation"):
            if best:
                running.append((case, ours * 1e3, best, peers[best] / ours))
            if "pygad" in own and "deap" in own:
                libraries.append((case, own["pygad"] / ours, own["deap"] / ours))
            if "test_operators" in own:
                share = own["test_operators"]
                operators.append((case, share * 1e6 / case.size, 100 * share / ours))

    write = terminalreporter.write_line
    write(f"\nArithmetic peak: {arithmetic_peak() / 1e9:.0f} GFLOP/s in float32")
    for title, rows, heads in (
        ("Scoring distinct blocks", scoring, ("ms", "GFLOP/s", "Best peer", "Ratio")),
        ("A generation against the peer's scoring", running, ("ms", "Best peer", "Ratio")),
        ("A generation against GA libraries", libraries, ("PyGAD", "DEAP")),
        ("Selection, crossover and mutation", operators, ("µs an individual", "% of a generation")),
    ):
        write(f"\n{title} (kind-inputs-population-rows)\n{table(('Case', *heads), rows)}")
        for kind in (*KINDS, "all") if heads[-1] in ("Ratio", "DEAP") else ():
            own = [row for row in rows if kind in (row[0].kind, "all")]
            for n_rows in (200, 10_000) if rows is running else (None,):
                if ratios := [row[-1] for row in own if n_rows in (None, row[0].n_rows)]:
                    label = f"{kind}, {n_rows} rows" if n_rows else kind
                    write(f"{label}: geometric mean {gmean(ratios):.1f}, least {min(ratios):.2f}")
