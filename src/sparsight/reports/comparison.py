"""The page of figures for a comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sparsight.evaluation.statistics import anova, tukey
from sparsight.io.files import PathLike
from sparsight.reports.pages import figure_address, write_page

Codes = Mapping[str, Mapping[str, Any]]
"""For each method and true class: one pixel's ``code``, and the ``atom_classes``."""


def summary(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Mean ± standard deviation of one metric, with a row for each method and swept value."""
    chosen = results[results["metric"] == metric]
    spread = chosen.groupby(["value", "method", "class"], sort=False)["score"].agg(["mean", "std"]).fillna(0)
    texts = spread["mean"].map("{:.3f}".format) + " ± " + spread["std"].map("{:.3f}".format)
    order = pd.MultiIndex.from_frame(chosen[["value", "method"]].drop_duplicates())
    table = texts.unstack().reindex(order).rename(columns={"": metric}).rename_axis(columns=None).reset_index()
    setting = results["setting"].iloc[0]
    return table.rename(columns={"value": setting}) if setting else table.drop(columns="value")


def write_comparison(path: PathLike, results: pd.DataFrame, headline: str, design: str, codes: Codes) -> None:
    """Each metric as a table, the `headline` one as a figure with its statistics, and any sparse codes."""
    scores = results[results["metric"] == headline]
    sections: list[dict[str, Any]] = [
        {"title": headline, "image": figure_address(_score_figure(scores)), "table": summary(results, headline)}
    ]
    try:
        sections.append({"title": "ANOVA", "table": anova(scores)})
    except ImportError:
        sections.append({"title": "ANOVA", "text": "This needs the 'stats' extra: pip install \".[stats]\"."})
    sections.append({"title": "Tukey's test", "table": tukey(scores)})
    others = [metric for metric in results["metric"].unique() if metric != headline]
    sections += [{"title": metric, "table": summary(results, metric)} for metric in others]
    if codes:
        text = "The code of one test pixel of each class. A bar has the colour of the class that its atom stands for."
        sections.append({"title": "Sparse codes", "text": text, "image": figure_address(_code_figure(codes))})
    shown = [each for each in sections if "table" not in each or not each["table"].empty]
    write_page(path, "comparison.html", design=design, sections=shown, number="{:.3g}".format)


def _score_figure(scores: pd.DataFrame) -> Figure:
    """Means with their standard deviations: a line a method over a sweep, or else the single scores."""
    figure = Figure((3.4 * max(scores["class"].nunique(), 1.6), 3.4), layout="constrained")
    panels = figure.subplots(1, scores["class"].nunique(), squeeze=False)[0]
    methods, values = list(scores["method"].unique()), list(scores["value"].unique())
    for panel, (name, part) in zip(panels, scores.groupby("class", sort=False), strict=True):
        for index, method in enumerate(methods):
            own = part[part["method"] == method]
            spread = own.groupby("value")["score"].agg(["mean", "std"]).reindex(values)
            places = np.arange(len(values)) + 0.04 * index if len(values) > 1 else [index]
            panel.errorbar(places, spread["mean"], spread["std"].fillna(0), marker="o", capsize=3, label=method)
            if len(values) == 1:
                panel.plot(np.full(len(own), index + 0.15), own["score"], ".", color="0.7")
        ticks = values if len(values) > 1 else methods
        panel.set_xticks(range(len(ticks)), ticks, rotation=0 if len(values) > 1 else 40, parse_math=False)
        panel.set_title(name, parse_math=False)
        panel.set_xlabel(scores["setting"].iloc[0])
    if len(values) > 1:
        panels[-1].legend()
    return figure


def _code_figure(codes: Codes) -> Figure:
    columns = max(len(each) for each in codes.values())
    figure = Figure((3.4 * columns, 2 * len(codes)), layout="constrained")
    for panels, (method, each) in zip(figure.subplots(len(codes), columns, squeeze=False), codes.items(), strict=True):
        for panel, (name, pixel) in zip(panels, each.items(), strict=False):
            order = np.argsort(pixel["atom_classes"], kind="stable")
            colours = [("C2", "C3", "C0", "C1", "C4")[index % 5] for index in np.take(pixel["atom_classes"], order)]
            panel.bar(range(len(order)), np.take(pixel["code"], order), width=len(order) / 80, color=colours)
            panel.set_title(f"{method}: a pixel of {name}", fontsize=10, parse_math=False)
    return figure
