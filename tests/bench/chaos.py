"""Kills processes of real runs at random, and compares each result with the calm run's.

    python tests/bench/chaos.py --runs 200

Each run gets one to three `kill -9`s. One run in five has agents and reviewers, on the scripted
model server. A run that fails keeps its folder; `--first SEED --runs 1` draws its kills again.
"""

import argparse
import collections
import os
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support import chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first run's seed")
    parser.add_argument("--jobs", type=int, default=2, help="runs at once")
    parser.add_argument("--victim", choices=chaos.VICTIMS, help="kill only this kind")
    parser.add_argument("--models", action="store_true", help="agents in every run")
    options = parser.parse_args()
    scratch, began = Path(tempfile.mkdtemp(prefix="chaos-")), time.monotonic()
    cache, seeds = scratch / "cache", range(options.first, options.first + options.runs)

    def has_models(seed):
        return options.models or seed % 5 == 4

    calm = {
        models: chaos.run(scratch / f"calm-{models}", 0, with_models=models, cache=cache)
        for models in sorted(set(map(has_models, seeds)))
    }

    def disturbed(seed):
        chance, folder, models = random.Random(seed), scratch / str(seed), has_models(seed)
        kinds = [options.victim] if options.victim else chaos.VICTIMS
        victims = chance.choices(kinds, k=chance.randint(1, 3))
        try:
            ending = chaos.run(folder, seed, with_models=models, victims=victims, cache=cache)
            assert ending.tree == calm[models].tree, "It ended on another tree."
        except Exception as error:
            print(f"{seed}: FAILED with {victims}, in {folder}\n{str(error)[:2500]}", flush=True)
            return None
        print(f"{seed}: {ending.seconds:.1f} s, killed {', '.join(ending.kills)}", flush=True)
        shutil.rmtree(folder)
        return ending

    with ThreadPoolExecutor(options.jobs) as pool:
        passed = [ending for ending in pool.map(disturbed, seeds) if ending]
    kills = collections.Counter(victim for ending in passed for victim in ending.kills)
    print(f"{len(passed)} of {len(seeds)} runs ended as the calm one did.")
    print(f"{kills.total()} kills: {dict(kills.most_common())}")
    print(f"Runs that ended before any kill: {sum(not ending.kills for ending in passed)}")
    print(f"Model calls cut off and asked again: {sum(e.calls_cut_off for e in passed)}")
    print(f"{time.monotonic() - began:.0f} s in all, at load {os.getloadavg()[1]:.1f}")
    if len(passed) == len(seeds):
        shutil.rmtree(scratch)
    return int(len(passed) < len(seeds))


if __name__ == "__main__":
    sys.exit(main())
