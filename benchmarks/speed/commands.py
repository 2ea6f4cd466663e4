"""Whole commands, from files to files, beside a peer that speaks the same ones. Nothing is cached."""

import shlex

import pandas as pd
from timing import SPARSIGHT, command_seconds, race

COLUMNS = ("Work", "Peer", "Ours", "Peer's", "Ratio", "Target")


def rows(options, folder):
    scans, tiles = options.data / "ct/ct-ich", options.data / "slides/monuseg"
    cohort, nuclei = pd.read_csv(scans / "cohort.csv"), pd.read_csv(tiles / "cohort.csv")
    cohort = cohort.assign(**{name: [scans / each for each in cohort[name]] for name in ("image", "labels")})
    cohort[cohort.fold == "a"][["image", "labels"]].to_csv(folder / "train.csv", index=False)
    images, mpp = cohort.image[cohort.fold == "b"], nuclei.mpp.mode()[0]
    slides = [tiles / each for each in nuclei.image[nuclei.mpp == mpp]]

    def times(name, program):
        model, out = folder / f"{name}.sparsight", folder / name
        return (
            command_seconds(*program, "ct", "train", folder / "train.csv", "-o", model),
            command_seconds(*program, "ct", "segment", *images, "--model", model, "-o", out),
            command_seconds(*program, "slide", "detect", *slides, "--mpp", mpp, "-o", out),
        )

    command_seconds(*SPARSIGHT, "demo", "--headless", "-o", folder / "demo")  # compiles the kernels
    train, segment, detect = zip(times("ours", SPARSIGHT), times("peer", shlex.split(options.peer)), strict=True)
    yield race(f"`ct train`, {len(cohort) - len(images)} real scans", "random forest", *train, 2)
    yield race(f"`ct segment`, {len(images)} real scans", "random forest", *segment, 4)
    yield race(f"`slide detect`, {len(slides)} real tiles", "watershed", *detect, 3)
