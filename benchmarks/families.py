"""Textures, digits, the segmenter and the isotropic lizard against figures from plain loops of their own code.

NCA_PROPS_ZOO=folder python benchmarks/families.py [textures] [digits] [slices] [isotropic]
"""

import csv
import os
import sys
from pathlib import Path

from scipy.stats import fisher_exact

import nca_props
from nca_props import Custom

DIGITS = {
    "": 363, "fire_rate=0.1": 353, "fire_rate=1": 11, "steps=20": 213, "rotation=20": 285, "rotation=45": 111,
    "scale=1.5": 140,
}  # fmt: skip
SLICES = {"input_noise=0.05": 24, "input_noise=0.2": 4, "input_noise=0.4": 0}
"""How many of the 365 digits and the 24 slices that are right unshifted stay right."""


def family(zoo, name, kind, target=None, **card):
    folder = zoo / "families"
    custom = Custom(module=f"{folder / 'models.py'}:{kind}")
    return nca_props.load(folder / f"{name}.safetensors", target and folder / target, custom, card=card)


def texture(zoo, name):
    return family(zoo, name, "Texture", task="texture", rgb_scale=0.5)


def digits(zoo, data="digits.npz"):
    return family(zoo, "digits", "Digits", task="labels", data=str(data))


def segmenter(zoo):
    return family(zoo, "segmenter", "Segmenter", task="labels", data="slices.npz", steps=1)


def lizard(zoo, **card):
    return family(zoo, "isotropic", "Isotropic", "isotropic-target.npy", steps=1000, canvas=72, **card)


def texture_rows(zoo):
    with (zoo / "families/textures.csv").open() as file:
        return list(csv.DictReader(file))


def settings(text):
    return dict(pair.split("=") for pair in text.split())


def agreement(nca, text, survived, of, trials):
    ours = nca.measure(settings(text), trials=trials).survived
    return ours, fisher_exact([[ours, trials - ours], [survived, of - survived]]).pvalue


def main(zoo, wanted):
    if "textures" in wanted:
        models = {name: texture(zoo, name) for name in dict.fromkeys(row["model"] for row in texture_rows(zoo))}
        for row in texture_rows(zoo):
            ours = [models[row["model"]].run(settings(row["settings"]), rng=rng) for rng in (1, 2)]
            same = [each.survived for each in ours] == [float(row[f"score_{n}"]) <= 0.2 for n in (1, 2)]
            print(
                *row.values(),
                "ours",
                *(f"{each.error:.2f}" for each in ours),
                ours[0].failure,
                "" if same else "DIFFERS",
                flush=True,
            )
    for name, load, counts, of, trials in (("digits", digits, DIGITS, 365, 365), ("slices", segmenter, SLICES, 24, 48)):
        if name in wanted:
            nca = load(zoo)
            print(name, nca.runner.claims()[1].note)
            for text, survived in counts.items():
                print(
                    f"  {text or 'again'}: {survived} of {of}, ours {{}} of {trials}, p {{:.2g}}".format(
                        *agreement(nca, text, survived, of, trials)
                    ),
                    flush=True,
                )
    if "isotropic" in wanted:
        for align in ([], ["rotation", "reflection", "shift"]):
            tally = lizard(zoo, align=align).measure(trials=16)
            print(f"align = {align}: {tally.survived} of 16, median error {tally.error:.3f}", tally.failures)


if __name__ == "__main__":
    main(Path(os.environ["NCA_PROPS_ZOO"]), sys.argv[1:] or ["textures", "digits", "slices", "isotropic"])
