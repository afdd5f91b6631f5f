"""The long run. From `tests/`: `python -m differential --seeds 100`."""

import argparse
import sys

from differential import campaign, programs
from stretto.model import rules


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m differential", description=sys.modules["differential"].__doc__)
    parser.add_argument("--seeds", type=int, default=20, help=f"each makes {campaign.PROGRAMS_PER_SEED} functions")
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--show-uncompiled", action="store_true", help="also print the rewrites that rustc refuses")
    parser.add_argument(
        "--theme",
        choices=[*programs.EVERY_THEME, "chains", "pointers", "strides", "repeats"],
        help="only functions of this kind",
    )
    parser.add_argument("--relaxed", action="store_true", help="with the rules of `--float relaxed`")
    options = parser.parse_args()
    score = campaign.Score()
    try:
        for seed in range(options.first, options.first + options.seeds):
            themes = [options.theme] if options.theme else programs.EVERY_THEME
            campaign.run_seed(score, seed, themes=themes, only=rules.NAMES if options.relaxed else campaign.EXACT)
            print(f"seed {seed}: {len(score.mismatches)} mismatches so far", file=sys.stderr)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
    for verdict in [*(score.uncompiled if options.show_uncompiled else ()), *score.mismatches]:
        print(campaign.described(verdict))
    print(*score.faults, score.summary(), sep="\n")
    return 1 if score.mismatches or score.faults else 0


if __name__ == "__main__":
    sys.exit(main())
