"""Whether methods differ. The tables are tidy: a row for each score."""

from itertools import combinations

import pandas as pd
from scipy import stats


def _observations(scores: pd.DataFrame) -> pd.DataFrame:
    """One score for each patient, or each split of slides: testing a patient again adds no patient."""
    return scores.groupby(["method", "value", "class", "case"], as_index=False, sort=False)["score"].mean()


def anova(scores: pd.DataFrame) -> pd.DataFrame:
    """Type II ANOVA over whichever of method, class and the swept value vary. It needs the ``stats`` extra."""
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    table = _observations(scores).rename(columns={"class": "tissue"})
    factors = [name for name in ("method", "tissue", "value") if table[name].nunique() > 1]
    if not factors or len(table) <= len(table.drop_duplicates(factors)):
        return pd.DataFrame()
    result = anova_lm(ols("score ~ " + " + ".join(f"C({name})" for name in factors), table).fit(), typ=2)
    names = [name.replace("tissue", "class") for name in factors]
    return (
        result.iloc[:-1]
        .set_axis(names)[["df", "F", "PR(>F)"]]
        .rename(columns={"PR(>F)": "p"})
        .reset_index(names="factor")
    )


def tukey(scores: pd.DataFrame) -> pd.DataFrame:
    """Tukey's test between each two methods, for each class and swept value."""
    rows = []
    for (value, name), part in _observations(scores).groupby(["value", "class"], sort=False):
        samples = {method: each["score"].to_numpy() for method, each in part.groupby("method", sort=False)}
        if len(samples) > 1 and min(map(len, samples.values())) > 1 and any(each.std() for each in samples.values()):
            test = stats.tukey_hsd(*samples.values())
            for (i, first), (j, second) in combinations(enumerate(samples), 2):
                facts = {"difference": test.statistic[i, j], "p": test.pvalue[i, j]}
                rows.append({"value": value, "class": name, "method": first, "against": second, **facts})
    return pd.DataFrame(rows)
